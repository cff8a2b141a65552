"""Reads a project's build files for its entry points, and for the commands that build and test it.

Only names are taken. The text of a script or a recipe, which may hold a secret, never is.
"""

import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

# The scripts and targets that are worth naming, in the order in which they are shown.
_PURPOSES = ("build", "all", "test", "spec", "check", "lint", "start", "dev")
_BUILD_OR_TEST = re.compile(r"(?:build|test)(?=s?\b)")
# A name with anything else in it could pass for part of the reply, or for more of a shell command.
_PLAIN_NAME = re.compile(r"[\w@.][\w@.:/+-]{0,79}")
_MAKE_TARGETS = re.compile(r"(?m)^(\w[\w .-]*+):(?!:?=)")
_RAKE_TASK = re.compile(r"""(?m)^(?:task|\S+Task\.(?:new|create))\b[ (:'"]*+((?!do\b)[\w:]*\w)?""")
_SWIFT_PROGRAM = re.compile(r'\.executable(?:Target)?\(\s*+name:\s*+"([^"\n]*+)"')
_NODE_RUNNERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_INSTALLERS = {"uv.lock": "uv sync", "poetry.lock": "poetry install", "pdm.lock": "pdm install"}


class Build(NamedTuple):
    """What one build file says."""

    commands: list[str]
    entries: Collection[tuple[str, str]] = ()
    """Each program's name, and the file or function at which it starts. Either may be empty."""


Reader = Callable[[str, Collection[str]], Build]
"""Takes a build file's text, and the names of the files beside it."""


def read_build_file(reader: Reader, text: str, beside: Collection[str]) -> Build | None:
    """Runs a reader, and keeps the entries whose names are plain. Returns None if the file is broken."""
    try:
        commands, entries = reader(text, beside)
        return Build(commands, [each for each in entries if all(map(_is_plain, filter(None, each)))])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _pyproject(text: str, beside: Collection[str]) -> Build:
    table = tomllib.loads(text)
    project, tools = table.get("project", {}), table.get("tool", {})
    scripts = project.get("scripts", {}) | project.get("gui-scripts", {})
    scripts |= tools.get("poetry", {}).get("scripts", {})
    is_package = project or "build-system" in table
    commands = [_first_beside(_PYTHON_INSTALLERS, beside, "pip install -e .")] if is_package else []
    commands += ["pytest"] * ("pytest" in text) + ["tox"] * ("tox" in tools)
    return Build(
        commands, [(name, start if isinstance(start, str) else "") for name, start in scripts.items()]
    )


def _package_json(text: str, beside: Collection[str]) -> Build:
    package = json.loads(text)
    programs, runner = package.get("bin", {}), _first_beside(_NODE_RUNNERS, beside, "npm")
    entries = [(package.get("name", ""), programs)] if isinstance(programs, str) else list(programs.items())
    return Build(
        _named(f"{runner} run", package.get("scripts", {})), [*entries, *_files(package.get("main"))]
    )


def _composer(text: str, _: Collection[str]) -> Build:
    package = json.loads(text)
    commands = ["composer install", *_named("composer run", package.get("scripts", {}))]
    return Build(commands, _files(package.get("bin")))


def _cargo(text: str, _: Collection[str]) -> Build:
    cargo = tomllib.loads(text)
    scope = " --workspace" * ("workspace" in cargo)
    entries = [(each["name"], each.get("path", "")) for each in cargo.get("bin", ())]
    return Build([f"cargo build{scope}", f"cargo test{scope}"], entries)


def _makefile(text: str, _: Collection[str]) -> Build:
    return Build(_named("make", " ".join(_MAKE_TARGETS.findall(text)).split()))


def _rakefile(text: str, beside: Collection[str]) -> Build:
    # A test task that is given no name has its framework's usual one.
    tasks = (each[1] or ("spec" if "RSpec" in each[0] else "test") for each in _RAKE_TASK.finditer(text))
    return Build(_named("bundle exec rake" if "Gemfile" in beside else "rake", tasks))


def _cmake(text: str, _: Collection[str]) -> Build:
    has_tests = re.search(r"(?i)enable_testing|include\(CTest", text) is not None
    return Build(["cmake -B build", "cmake --build build", *["ctest --test-dir build"] * has_tests])


def _swift(text: str, _: Collection[str]) -> Build:
    return Build(["swift build", "swift test"], [(name, "") for name in _SWIFT_PROGRAM.findall(text)])


def _usual(tool: str, *actions: str, wrapper: str = "") -> Reader:
    """Makes the reader for a tool whose commands are the same in every project."""

    def read(_: str, beside: Collection[str]) -> Build:
        program = f"./{wrapper}" if wrapper in beside else tool
        return Build([f"{program} {action}" for action in actions] or [program])

    return read


def _named(runner: str, names: Iterable[str]) -> list[str]:
    """Picks the names that are purposes. Without a `build` or a `test`, one like `test:unit` stands in."""
    plain = sorted(filter(_is_plain, names), key=len, reverse=True)
    by_purpose = {match[0] if (match := _BUILD_OR_TEST.match(name)) else name: name for name in plain}
    return [f"{runner} {by_purpose[purpose]}" for purpose in _PURPOSES if purpose in by_purpose]


def _files(paths: Any) -> list[tuple[str, str]]:
    return [("", path) for path in ([paths] if isinstance(paths, str) else paths or ())]


def _first_beside(choices: dict[str, str], beside: Collection[str], otherwise: str) -> str:
    return next((choice for name, choice in choices.items() if name in beside), otherwise)


def _is_plain(name: str) -> bool:
    return _PLAIN_NAME.fullmatch(name) is not None


READERS: dict[str, Reader] = {
    # What a project's authors wrote down comes before what is usual for its language.
    r"(?:GNUm|M|m)akefile": _makefile,
    r"package\.json": _package_json,
    r"composer\.json": _composer,
    r"Gemfile": _usual("bundle", "install"),
    r"Rakefile": _rakefile,
    r"pyproject\.toml": _pyproject,
    r"pytest\.ini": _usual("pytest"),
    r"tox\.ini": _usual("tox"),
    r"phpunit\.xml(?:\.dist)?": _usual("vendor/bin/phpunit"),
    r"Cargo\.toml": _cargo,
    r"go\.mod": _usual("go", "build ./...", "test ./..."),
    r"pom\.xml": _usual("mvn", "package", "test", wrapper="mvnw"),
    r"(?:build|settings)\.gradle(?:\.kts)?": _usual("gradle", "build", "check", wrapper="gradlew"),
    r"build\.sbt": _usual("sbt", "compile", "test"),
    r"build\.mill": _usual("mill", "__.compile", "__.test", wrapper="mill"),
    r"CMakeLists\.txt": _cmake,
    r"configure\.ac": lambda *_: Build(["autoreconf -i", "./configure", "make", "make check"]),
    r".+\.(?:csproj|slnx?)": _usual("dotnet", "build", "test"),
    r"Package\.swift": _swift,
}
"""By a pattern for the file's name."""

"""Describes a clone's crates to rust-analyzer, in place of cargo, which would fetch their dependencies."""

import tomllib

from tests.benchmarks.corpora import run

PROGRAMS = ["src/main.rs"] + [
    f"{folder}/{file}"
    for folder in ("src/bin", "tests", "examples", "benches")
    for file in ("*.rs", "*/main.rs")
]
PLATFORM = ["test", "debug_assertions", "unix", 'target_os="linux"', 'target_pointer_width="64"']


def crates_of(root):
    """The clone's crates with every feature on, and the names of the dependencies that it does not hold."""
    listed = run("git", "ls-files", "Cargo.toml", "*/Cargo.toml", cwd=root).splitlines()
    manifests = {(root / path).parent: tomllib.loads((root / path).read_text()) for path in listed}
    packages = {folder: manifest for folder, manifest in manifests.items() if "package" in manifest}
    libraries = {
        manifest["package"]["name"]: (file, manifest)
        for folder, manifest in packages.items()
        if (file := folder / manifest.get("lib", {}).get("path", "src/lib.rs")).exists()
    }
    numbers = {name: number for number, name in enumerate(libraries)}

    def crate(file, manifest, needs):
        edition = manifest["package"].get("edition", "2015")
        if isinstance(edition, dict):
            edition = manifests[root]["workspace"]["package"]["edition"]
        features = [*manifest.get("features", {}), *manifest.get("dependencies", {})]
        held = sorted(needs & numbers.keys())
        return {
            "root_module": str(file),
            "edition": edition,
            "cfg": PLATFORM + [f'feature="{name}"' for name in features],
            "deps": [{"crate": numbers[name], "name": name.replace("-", "_")} for name in held],
        }

    needs = library_needs({name: manifest for name, (_, manifest) in libraries.items()})
    crates, wanted = [crate(*library, needs[name]) for name, library in libraries.items()], set()
    for folder, manifest in packages.items():
        own = {*manifest.get("dependencies", {}), *manifest.get("dev-dependencies", {})}
        named = [each.get("path") for kind in ("bin", "test", "example") for each in manifest.get(kind, [])]
        files = {file for pattern in filter(None, PROGRAMS + named) for file in folder.glob(pattern)}
        crates += [crate(file, manifest, own | {manifest["package"]["name"]}) for file in sorted(files)]
        wanted |= own
    return crates, {name.replace("-", "_") for name in wanted - numbers.keys()}


def library_needs(manifests):
    """Each library's dependencies, with those of its unit tests that close no cycle."""
    needs = {name: set(manifest.get("dependencies", {})) for name, manifest in manifests.items()}

    def reaches(start, goal):
        return start == goal or any(reaches(each, goal) for each in needs.get(start, ()))

    for name, manifest in manifests.items():
        needs[name] |= {each for each in manifest.get("dev-dependencies", {}) if not reaches(each, name)}
    return needs

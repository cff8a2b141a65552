"""Real projects and peers, fetched once from the package registries."""

import argparse
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

# None of these played a part in tuning.
LARGE_PYPI = ["sympy==1.13.3", "twisted==24.11.0", "pyarrow==18.1.0", "apache-beam==2.61.0"]
LARGE_NPM = ["rxjs@7.8.1", "react-native@0.76.5"]


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/llmcache-benchmarks")
    return parser


def from_pypi(cache, requirement, *, dependencies=False):
    """The folder into which `django==5.2.7` is installed."""
    options = ["--quiet", "--no-compile", *([] if dependencies else ["--no-deps"])]
    return fetched(
        cache / requirement,
        lambda folder: run(sys.executable, "-m", "pip", "install", *options, "--target", folder, requirement),
    )


def from_npm(cache, package):
    """The files of `hono@4.6.0`, without its dependencies."""

    def fetch(folder):
        run("npm", "pack", "--silent", package, cwd=folder)
        archive = next(folder.glob("*.tgz"))
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
        archive.unlink()

    return fetched(cache / package.replace("/", "+"), fetch)


def large_tree(cache):
    """Six projects in one folder, with eleven times Django's bytes."""

    def assemble(folder):
        parts = [from_pypi(cache, name) for name in LARGE_PYPI] + [
            from_npm(cache, name) for name in LARGE_NPM
        ]
        for part in parts:
            ignore = shutil.ignore_patterns("*.so", "*.so.*", "*.jar", "*.map")
            shutil.copytree(part, folder / part.name.replace("@", "=").partition("=")[0], ignore=ignore)

    return fetched(cache / "large", assemble)


def fetched(target, fetch):
    """Calls `fetch(folder)` unless `target` exists. An interrupted fetch leaves no half of it."""
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=target.parent))
        fetch(folder)
        folder.rename(target)
    return target


def as_repository(source, target):
    """A copy of a corpus, committed to a new git repository."""
    shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for command in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "corpus"]):
        run("git", *identity, "-c", "gc.auto=0", "-c", "core.safecrlf=false", *command, cwd=target)
    return target


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout

"""Which repositories an opt-in covers, in layouts that real git makes."""

import shutil

import pytest

from llmcache.features.summaries.consent import Choice, Consent, Grant
from llmcache.features.summaries.coverage import EVERYWHERE, Coverage
from llmcache.features.summaries.provider.endpoints import Provider
from tests.support.project import Project


@pytest.fixture
def repository(tmp_path, home):
    return lambda name: Project(tmp_path / name, home).write({"src/a.py": f"{name} = 1"}).commit()


def turned_on(folder):
    consent = Consent()
    consent.give(str(folder), Grant(Provider("anthropic"), Choice(), Coverage().scope([str(folder)])))
    return consent


def covered(consent, root, *folders):
    return [folder for folder in folders if consent.grant(str((root / folder / "a.py").resolve()))]


def test_submodules_at_any_depth_are_covered_and_other_repositories_are_not(repository):
    outer, middle, inner = map(repository, ("outer", "middle", "inner"))
    consent = turned_on(outer.root)
    middle.git("submodule", "add", "-q", inner.root)
    outer.git("submodule", "add", "-q", middle.commit().root)
    outer.git("submodule", "update", "-q", "--init", "--recursive")
    for name in ("adopted", "gitlink", "listed", "clone", "middle/clone"):
        outer.git("clone", "-q", inner.root, name)
    outer.git("submodule", "add", "-q", "--name", "other name", inner.root, "adopted")
    outer.git("-c", "advice.addEmbeddedRepo=false", "add", "gitlink")
    outer.git("config", "-f", ".gitmodules", "submodule.listed.path", "listed")
    (outer.root / "begun/.git").mkdir(parents=True)
    inner.git("worktree", "add", "-q", outer.root / "visitor")
    ours = [".", "src", "middle/src", "middle/inner/src", "adopted"]
    others = ["gitlink", "listed", "clone/src", "middle/clone", "begun", "visitor"]
    assert covered(consent, outer.root, *ours, *others) == ours
    assert covered(turned_on(EVERYWHERE), outer.root, *others) == others

    shutil.rmtree(outer.root / "adopted")
    outer.git("clone", "-q", middle.root, "adopted")
    assert not covered(consent, outer.root, "adopted")


@pytest.mark.parametrize("tree", [".claude/worktrees/task", "../beside"])
def test_a_worktree_follows_the_choices_made_in_the_main_checkout(repository, tree):
    main, part = repository("main"), repository("part")
    main.git("submodule", "add", "-q", part.root, "src/part")
    consent = turned_on(main.commit().root / "src")
    consent.withdraw(str(main.root / "src/hr"))
    main.git("worktree", "add", "-q", tree)
    main.git("-C", tree, "submodule", "update", "-q", "--init")
    main.git("clone", "-q", part.root, f"{tree}/src/clone")
    top = (main.root / tree).resolve()
    assert covered(consent, top, ".", "src", "src/hr", "src/part", "src/clone") == ["src", "src/part"]
    assert consent.reaches(str(top))
    consent.withdraw(str(top))
    assert covered(consent, main.root, "src", f"{tree}/src") == ["src"]


def test_a_grant_of_the_first_release_reaches_no_further_than_its_folder(repository):
    main = repository("main")
    consent = Consent({str(main.root): Grant(Provider("anthropic"), Choice())})
    for tree in ("inside", "../beside"):
        main.git("worktree", "add", "-q", tree)
    for _ in ("as recorded", "upgraded"):
        assert covered(consent, main.root, ".", "inside", "../beside") == [".", "inside"]
        consent.upgrade()


@pytest.mark.parametrize("options", [[], ["--template="]], ids=["usual", "no template"])
def test_a_grant_outlasts_a_new_clone_but_does_not_pass_to_another_repository(repository, tmp_path, options):
    first, second, place = repository("first"), repository("second"), tmp_path / "place"
    first.git("clone", "-q", *options, ".", place)
    consent = turned_on(place)
    for source, expected in ((first, ["."]), (second, [])):
        shutil.rmtree(place)
        source.git("clone", "-q", *options, ".", place)
        assert covered(consent, place, ".") == expected


def test_a_grant_outlasts_a_change_of_remote_but_not_a_new_repository(repository):
    own = repository("own")
    consent = turned_on(own.root)
    own.git("remote", "add", "origin", "../elsewhere")
    own.git("gc", "-q")
    assert covered(consent, own.root, ".")
    shutil.rmtree(own.root)
    assert not covered(consent, repository("own").root, ".")


def test_a_clone_into_an_empty_folder_that_is_on_is_not_covered(repository, tmp_path):
    (place := tmp_path / "place").mkdir()
    consent = turned_on(place)
    assert covered(consent, place, ".")
    repository("other").git("clone", "-q", ".", place)
    assert consent.left_out(str(place), ["src/a.py"]) == [str(place)]

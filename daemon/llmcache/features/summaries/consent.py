"""Records which folders the user lets llmcache send, to whom, and under what cap."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from msgspec import Struct, field

from llmcache.config import Config
from llmcache.features.summaries.coverage import Coverage, CoveredRepositories
from llmcache.features.summaries.private_file import PrivateFile, Versioned
from llmcache.features.summaries.provider.endpoints import Provider
from llmcache.workspace.roots import is_within

DEFAULT_CAP = 1.0

Value = TypeVar("Value")


class Choice(Struct, Generic[Value]):
    """A setting given to `summaries on`. It stands until config.yaml is given another."""

    chosen: Value | None = None
    configured_then: Value | None = None

    def given(self, configured: Value | None) -> Value | None:
        is_newer = configured is not None and configured != self.configured_then
        return configured if is_newer or self.chosen is None else self.chosen


class Grant(Struct):
    provider: Provider
    model: Choice[str]
    scope: CoveredRepositories | None = None
    """None as the first release recorded it, until `Consent.upgrade`."""


@dataclass(frozen=True)
class CallTerms:
    provider: Provider
    model: str
    cap: float


class Consent(Versioned):
    folders: dict[str, Grant | None] = field(default_factory=dict)
    """The innermost decides; None is a folder turned off inside one that is on."""
    cap: Choice[float] = field(default_factory=Choice)
    """For all folders together."""

    def grant(self, path: str, coverage: Coverage | None = None) -> Grant | None:
        """Finds the grant under which an absolute path may be sent."""
        coverage = coverage or Coverage()
        folder = coverage.deciding_folder(path, self.folders)
        grant = self.folders.get(folder)
        return grant if grant and coverage.covers(folder, grant.scope, path) else None

    def grants(self, root: str, paths: Iterable[str]) -> dict[str, Grant]:
        """Finds the grant of each file that has one. For many, call it on a thread."""
        coverage = Coverage()
        return {path: grant for path in paths if (grant := self.grant(os.path.join(root, path), coverage))}

    def left_out(self, root: str, paths: Iterable[str]) -> list[str]:
        """Lists the repositories of files whose folder is on but does not cover them."""
        coverage = Coverage()
        return sorted(
            {
                coverage.repository(folder) or root
                for folder in {os.path.dirname(os.path.join(root, path)) for path in paths}
                if self._folder_is_on(folder, coverage) and not self.grant(folder, coverage)
            }
        )

    def reaches(self, folder: str) -> bool:
        """Tells whether any part of a folder is on."""
        coverage = Coverage()
        tops = {folder, coverage.in_main_checkout(folder)} if self.folders else ()
        inside = [
            os.path.join(folder, os.path.relpath(each, top))
            for each in self.folders
            for top in tops
            if is_within(each, top)
        ]
        return any(self.grant(os.path.normpath(each), coverage) for each in [folder, *inside])

    def terms(self, path: str, config: Config) -> CallTerms | None:
        grant = self.grant(path)
        return self.terms_of(grant, config) if grant else None

    def terms_of(self, grant: Grant, config: Config) -> CallTerms:
        model = grant.model.given(config.summary_model) or grant.provider.default_model
        return CallTerms(grant.provider, model, self.daily_cap(config))

    def daily_cap(self, config: Config) -> float:
        cap = self.cap.given(config.daily_budget)
        return DEFAULT_CAP if cap is None else cap

    def give(self, folder: str, grant: Grant) -> None:
        """Turns a folder on. Grants inside it, for repositories that have since gone, no longer decide."""
        self.folders = {
            each: earlier
            for each, earlier in self.folders.items()
            if not (earlier and is_within(each, folder)) or self.grant(each)
        }
        self.folders[folder] = grant

    def withdraw(self, folder: str) -> None:
        self.folders = {each: grant for each, grant in self.folders.items() if not is_within(each, folder)}
        if self._folder_is_on(folder, Coverage()) or self.reaches(folder):
            self.folders[folder] = None

    def upgrade(self) -> bool:
        unscoped = {folder: grant for folder, grant in self.folders.items() if grant and not grant.scope}
        for folder, grant in unscoped.items():
            grant.scope = Coverage().assumed_scope(folder)
        return bool(unscoped)

    def _folder_is_on(self, path: str, coverage: Coverage) -> bool:
        """Tells whether a path's deciding folder is on, for whatever repository."""
        return bool(self.folders.get(coverage.deciding_folder(path, self.folders)))


def consent_file() -> PrivateFile[Consent]:
    return PrivateFile("summaries.json", Consent)

"""Records which team's server the user has joined, and for which repositories."""

from msgspec import field

from llmcache.features.summaries.coverage import EVERYWHERE, Coverage, CoveredRepositories
from llmcache.features.summaries.private_file import Versioned


class Membership(Versioned):
    url: str = ""
    read_only: bool = False
    folders: tuple[str, ...] = ()
    """The joined folders that also share."""
    scopes: dict[str, CoveredRepositories] = field(default_factory=dict)
    """Every joined folder. Another employer's code, or one's own, is not the team's."""

    def joined(self) -> dict[str, CoveredRepositories | None]:
        """Returns the joined folders, with those from the first release, which recorded no scope.

        That release took a join outside any repository for a join of all, which nobody had to ask for.
        """
        return {folder: None for folder in self.folders if folder != EVERYWHERE} | self.scopes

    def joined_folder(self, path: str, coverage: Coverage) -> str:
        """Returns the folder through which an absolute path has joined; else ``."""
        joined = self.joined()
        folder = coverage.deciding_folder(path, dict.fromkeys(joined, True))
        return folder if folder and coverage.covers(folder, joined[folder], path) else ""

    def join(self, url: str, folder: str = "", *, read_only: bool = False) -> None:
        """Records a server, and adds a folder to those that have joined that server."""
        if url != self.url or folder == EVERYWHERE:
            self.folders, self.scopes = (), {}
        self.url, self.read_only = url, read_only
        if folder:
            self.scopes[folder] = Coverage().scope([folder])
            others = [each for each in self.folders if each != folder]
            self.folders = tuple(others if read_only else [*others, folder])

    def upgrade(self) -> bool:
        unscoped = [folder for folder, scope in self.joined().items() if scope is None]
        self.scopes |= {folder: Coverage().assumed_scope(folder) for folder in unscoped}
        return bool(unscoped)

"""Starting a worker process. It needs no event loop, so the daemon can do it before its own imports."""

import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from typing import NamedTuple


class Launched(NamedTuple):
    process: subprocess.Popen[bytes]
    channel: socket.socket
    """Its stdin and stdout."""


class Program(NamedTuple):
    module: str
    arguments: tuple[str, ...] = ()
    environment: Mapping[str, str] = {}
    niceness: int = 0

    def launch(self, stderr: int | None = None) -> Launched:
        command = [sys.executable, "-P", "-X", "utf8", "-m", self.module, *self.arguments]
        ours, theirs = socket.socketpair()
        with theirs:
            environment, end = {**os.environ, **self.environment}, theirs.fileno()
            process = subprocess.Popen(command, env=environment, stdin=end, stdout=end, stderr=stderr)
        os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + self.niceness)
        return Launched(process, ours)


PARSER = Program("llmcache.index.parser_worker")
# Indexing gives way to questions, and to the user's own work.
INDEXER = PARSER._replace(niceness=5)

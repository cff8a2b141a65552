"""Starts a worker process."""

import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from typing import NamedTuple


class Program(NamedTuple):
    """A module to run as a worker."""

    module: str
    arguments: tuple[str, ...] = ()
    environment: Mapping[str, str] = {}
    niceness: int = 0

    def launch(self) -> tuple[subprocess.Popen[bytes], socket.socket]:
        """Returns the new process, and a socket that is its stdin and stdout."""
        command = [sys.executable, "-P", "-X", "utf8", "-m", self.module, *self.arguments]
        ours, theirs = socket.socketpair()
        with theirs:
            environment, end = {**os.environ, **self.environment}, theirs.fileno()
            process = subprocess.Popen(command, env=environment, stdin=end, stdout=end)
        os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + self.niceness)
        return process, ours

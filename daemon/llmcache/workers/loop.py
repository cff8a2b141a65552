"""Answers the daemon's calls, inside a worker."""

import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress

from llmcache.errors import LlmcacheError


def serve_calls(*functions: Callable[..., object], concurrent: bool = False) -> None:
    """Answers calls, each on its own thread if `concurrent`, and exits as soon as the daemon hangs up."""
    by_name = {function.__name__: function for function in functions}
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that no library's print can break a frame
    writing = threading.Lock()
    if concurrent:
        # A logout signals every process, and the daemon stays for the paid calls here. It then hangs up.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)

    def answer(number: int, function: str, arguments: tuple[object, ...]) -> None:
        try:
            frame = pickle.dumps((number, by_name[function](*arguments), None))
        except LlmcacheError as error:
            frame = pickle.dumps((number, None, error))
        except Exception:
            frame = pickle.dumps((number, None, RuntimeError(traceback.format_exc())))
        with writing, suppress(ConnectionError):
            replies.write(len(frame).to_bytes(4) + frame)
            replies.flush()

    with suppress(EOFError, ConnectionError, pickle.UnpicklingError):
        while True:
            call = pickle.load(sys.stdin.buffer)
            if concurrent:
                threading.Thread(target=answer, args=call, daemon=True).start()
            else:
                answer(*call)
    os._exit(0)

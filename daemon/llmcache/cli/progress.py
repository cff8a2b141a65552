"""Shows the progress of a long request."""

import sys
from typing import Any


class Progress:
    """A bar on stderr, if that is a terminal. Call it with `{"done", "total"}` and any `"note"`."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._bar: Any = None

    def __enter__(self) -> "Progress":
        return self

    def __call__(self, event: dict[str, Any]) -> None:
        if not event["total"] or not sys.stderr.isatty():
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(desc=self._label, total=event["total"], unit=" files", leave=False)
        self._bar.total = event["total"]
        self._bar.set_postfix_str(event.get("note", ""), refresh=False)
        self._bar.update(event["done"] - self._bar.n)

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

"""Telling a person at a terminal why the first run is slow."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class _Notice(event.Listener):
    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            print("crowdframe: compiling for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def announce_compiling() -> Iterator[None]:
    """Print one line if a kernel has to be compiled and standard error is a terminal."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield
        return
    with event.install_listener("numba:compile", _Notice()):
        yield

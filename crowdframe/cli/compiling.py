"""Telling a person at a terminal why the first run is slow."""

import sys
from contextlib import AbstractContextManager, nullcontext

from numba.core import event


class _Notice(event.Listener):
    printed = False

    def on_start(self, _: event.Event) -> None:
        if not self.printed:
            self.printed = True
            print("crowdframe: compiling for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, _: event.Event) -> None:
        pass


def announce_compiling() -> AbstractContextManager[object]:
    """Print one line if a kernel has to be compiled and standard error is a terminal."""
    if sys.stderr is None or not sys.stderr.isatty():
        return nullcontext()
    return event.install_listener("numba:compile", _Notice())

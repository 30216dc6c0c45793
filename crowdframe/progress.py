"""The progress bar of every long run."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from crowdframe._checks import check_choice

_QUIET_SECONDS = 2.0


@contextmanager
def progress_bar(title: str, total: int, progress: bool | None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of at most ``total`` steps.

    ``progress=None`` shows the bar only in a terminal or a notebook, after two seconds.
    """
    check_choice("progress", progress, (None, True, False))
    if progress is False or (progress is None and not _someone_is_watching()):
        yield lambda: None
        return

    due = time.monotonic() + (0 if progress else _QUIET_SECONDS)
    bar = None
    done = 0

    def advance() -> None:
        nonlocal bar, done
        done += 1
        if bar is not None:
            bar.update()
        elif time.monotonic() >= due:
            from tqdm import tqdm  # Quick runs never pay for the import.

            bar = tqdm(desc=title, total=total, initial=done, file=sys.stderr, leave=bool(progress))

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())

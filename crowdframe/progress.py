"""The progress bar of every long run."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from crowdframe._checks import check_choice

_DELAY_SECONDS = 2.0


@contextmanager
def progress_bar(title: str, total: int, progress: bool | None) -> Iterator[Callable[[], object]]:
    """Yield a function to call after each of at most ``total`` steps.

    ``progress=None`` shows the bar only in a terminal or a notebook, after two seconds.
    """
    check_choice("progress", progress, (None, True, False))
    # tqdm's own disable=None hides the bar in notebooks, and a disabled bar still starts a thread.
    if progress is False or (progress is None and not _is_interactive()):
        yield lambda: None
        return

    from tqdm import tqdm  # Imported here to keep `import crowdframe` fast.

    delay = 0 if progress else _DELAY_SECONDS
    with tqdm(desc=title, total=total, delay=delay, leave=bool(progress)) as bar:
        yield bar.update


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())

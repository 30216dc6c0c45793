"""Running many fits on all cores, quietly, and with results that no thread count changes."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from crowdframe.errors import CrowdWarning, warn
from crowdframe.kernels.threads import map_in_order
from crowdframe.progress import progress_bar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Runner:
    """Maps a function over items in parallel, a step of the progress bar each."""

    def __init__(self, advance: Callable[[], None]) -> None:
        self._advance = advance

    def map(
        self, function: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> Iterator[_Result]:
        """Yield the results in the order of ``items``."""

        def alone(item: _Item) -> _Result:
            # OpenMP's limit belongs to a thread, whereas BLAS's belongs to the process.
            with _libraries("openmp").limit(limits=1):
                return function(item)

        for result in map_in_order(alone, items):
            self._advance()
            yield result

    def one(self, function: Callable[[], _Result]) -> _Result:
        """Run a single step."""
        (result,) = self.map(lambda _: function(), [None])
        return result


@contextmanager
def running(title: str, steps: int, progress: bool | None, chosen: object) -> Iterator[Runner]:
    """Hold back scikit-learn's warnings, which are mostly about the small parts that we cut.

    If the caller has ``chosen`` the estimator, they hear once that it did not converge.
    """
    with progress_bar(title, steps, progress) as advance, _SHARED.held(chosen is not None):
        yield Runner(advance)


@cache
def _libraries(kind: str) -> Any:
    return ThreadpoolController().select(user_api=kind)


class _ProcessSettings:
    """Warning filters and BLAS threads: the first of several runs sets them, the last resets."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._restore = ExitStack()
        self._caught: list[warnings.WarningMessage] = []

    @contextmanager
    def held(self, tell_convergence: bool) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._restore.enter_context(_libraries("blas").limit(limits=1))
                self._caught = self._restore.enter_context(warnings.catch_warnings(record=True))
                warnings.resetwarnings()
                warnings.simplefilter("always")
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                caught = [] if self._users else self._caught
                if not self._users:
                    self._restore.close()
        for message in sorted({str(w.message) for w in caught if w.category is CrowdWarning}):
            warn(message)
        if tell_convergence and any(w.category is ConvergenceWarning for w in caught):
            warn("The classifier stopped before it converged. Raise its max_iter.")


_SHARED = _ProcessSettings()

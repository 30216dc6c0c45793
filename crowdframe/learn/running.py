"""Running many fits on all cores, quietly, and with results that no thread count changes."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, Self, TypeVar

from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from crowdframe._messages import warn
from crowdframe._threads import map_in_order
from crowdframe.errors import CrowdWarning
from crowdframe.progress import progress_bar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Runner:
    """A context in which to fit, with a progress bar of about so many ``steps``.

    It holds back scikit-learn's warnings, which are mostly about the small parts that we cut. If
    the caller has ``chosen`` the estimator, they hear once that it did not converge.
    """

    def __init__(
        self, title: str = "", steps: int = 1, progress: bool | None = False, chosen: object = None
    ) -> None:
        self._bar = progress_bar(title, steps, progress)
        self._tell_convergence = chosen is not None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._advance = stack.enter_context(self._bar)
            self._caught = stack.enter_context(_SHARED.held())
            self._stack = stack.pop_all()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._stack.close()
        if failure is not None:
            return
        for message in sorted({str(w.message) for w in self._caught if w.category is CrowdWarning}):
            warn(message)
        if self._tell_convergence and any(w.category is ConvergenceWarning for w in self._caught):
            warn("The classifier stopped before it converged. Raise its max_iter.")

    def map(
        self, function: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> Iterator[_Result]:
        """Yield the results in the order of ``items``."""
        failures: list[Exception] = []

        def alone(item: _Item) -> list[_Result]:
            # A fit saves and restores the warning filters, so they must outlast it, also after
            # Ctrl-C. OpenMP's limit belongs to a thread, whereas BLAS's belongs to the process.
            with _SHARED.held(), _libraries("openmp").limit(limits=1):
                try:
                    return [] if failures else [function(item)]
                except Exception as error:  # Raised once no other fit is under way.
                    failures.append(error)
                    return []

        for result in map_in_order(alone, items):
            if not failures:
                self._advance()
                yield from result
        if failures:
            raise failures[0]

    def one(self, function: Callable[[], _Result]) -> _Result:
        """Run a single step."""
        (result,) = self.map(lambda _: function(), [None])
        return result


@cache
def _libraries(kind: str) -> Any:
    return ThreadpoolController().select(user_api=kind)


class _ProcessSettings:
    """Warning filters and BLAS threads: the first of many runs sets them, the last resets."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._restore = ExitStack()
        self._caught: list[warnings.WarningMessage] = []

    @contextmanager
    def held(self) -> Iterator[list[warnings.WarningMessage]]:
        """Yield a list, which the last run to end finds filled with the warnings of all."""
        with self._lock:
            if not self._users:
                self._restore.enter_context(_libraries("blas").limit(limits=1))
                self._caught = self._restore.enter_context(warnings.catch_warnings(record=True))
                warnings.resetwarnings()
                warnings.simplefilter("always")
            self._users += 1
        mine: list[warnings.WarningMessage] = []
        try:
            yield mine
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._restore.close()
                    mine += self._caught


_SHARED = _ProcessSettings()

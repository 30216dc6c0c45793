"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, without the GIL, and cache on disk where a folder is writable.

    Numba's own ``parallel=True`` is avoided: it kills forked children or aborts when two threads
    call it, depending on its threading layer.
    """
    try:
        compiled = numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    except RuntimeError:
        compiled = numba.njit(nogil=True, error_model="numpy")(function)
    return cast(_Function, compiled)


def inline(function: _Function) -> _Function:
    """Compile a helper into each kernel that calls it."""
    return cast(_Function, numba.njit(inline="always", error_model="numpy")(function))

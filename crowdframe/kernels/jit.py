"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
FEW_ROWS = 20_000
"""Up to this many rows, slower code that needs less compiling costs only milliseconds."""


def kernel(function: _Function) -> _Function:
    """Compile on first use, without the GIL, and cache on disk where a folder is writable.

    Numba's own ``parallel=True`` is avoided: it kills forked children or aborts when two threads
    call it, depending on its threading layer.
    """
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        compiled = numba.njit(**_OPTIONS)(function)
    return cast(_Function, compiled)


def inline(function: _Function) -> _Function:
    """Compile a helper into each kernel that calls it."""
    return cast(_Function, numba.njit(inline="always", error_model="numpy")(function))

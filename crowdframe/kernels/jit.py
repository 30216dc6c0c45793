"""How every kernel is compiled."""

from collections.abc import Callable, Sized
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic, overload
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


def width(length: int) -> Sized:
    """Carry a row length to a kernel, which reads it with ``len``.

    A tuple's length is part of its type, so Numba compiles each short length apart, with its
    loops unrolled and its rows in registers. Longer rows share one compilation.
    """
    return (0,) * length if 2 <= length <= 8 else np.empty(length, np.bool_)


def scratch(width: Sized) -> Array:
    """In a kernel, an unfilled row of floats; on the stack where the width is a tuple."""
    return np.empty(len(width))


@intrinsic
def _stack_floats(_context: Any, width: Any) -> Any:
    def generate(context: Any, builder: Any, *_: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(types.float64), size=width.count)

    return types.CPointer(types.float64)(width), generate


@overload(scratch, inline="always", strict=False)
def _compile_scratch(width: Any) -> Callable[[Any], Array]:
    if isinstance(width, types.UniTuple):
        return lambda width: numba.carray(_stack_floats(width), len(width))  # type: ignore[call-arg]
    return lambda width: np.empty(len(width))

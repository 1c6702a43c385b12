"""Array types, and the one way that hot loops are compiled."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import register_jitable
from numpy.typing import NDArray

from madsim.kernel_cache import cached_njit

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

_OPTIONS = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}


def kernel[Function: Callable[..., Any]](
    signature: Any = None, lazy: bool = False, allocates: bool = True, inline: bool = True
) -> Callable[[Function], Function]:
    """Compile a function with Numba, and cache it on disk.

    With a signature it is ready at import, so that no step ever waits for the compiler. A `lazy`
    kernel has none, and compiles when Python first calls it. Either comes after all that it uses.
    Python calls it sooner if it `allocates` no array, since its arguments need no reference counts.

    With neither, only other kernels call the function. It is compiled into them, and can allocate
    nothing: counting references to its arrays would cost more than its work. Without `inline`,
    its callers share one copy of it, which saves compiling a long function again at each call.
    """

    def compiled(function: Function) -> Function:
        if signature or lazy:
            return cast(Function, cached_njit(function, signature, _nrt=allocates, **_OPTIONS))
        register_jitable(error_model="numpy", forceinline=inline, _nrt=False)(function)
        return function

    return compiled


@kernel()
def clipped(value: float, low: float, high: float) -> float:
    value = value if value > low else low  # one instruction each, unlike `min` and `max`
    return value if value < high else high


def emit_prefetch(builder: Any, address: Any) -> None:
    """For intrinsics: have the processor load an address's line of the cache, without waiting."""
    address = builder.bitcast(address, cgutils.voidptr_t)
    given = address, *map(cgutils.int32_t, (1, 3, 1))  # to write, and keep, data
    kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given)


@lru_cache(maxsize=64)
def counting(size: int) -> Ints:
    """0 up to `size`, shared by all who ask, so not to be changed."""
    return np.arange(size)


def padded(array: Array, rows: int, fill: Any = 0) -> Array:
    """`array` lengthened to `rows` rows, or itself if it has as many."""
    if len(array) == rows:
        return array
    extra = np.full((rows - len(array), *array.shape[1:]), fill, array.dtype)
    return np.concatenate([array, extra])

"""Array types, and the one way that hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(signature: str | None = None) -> Callable[[Function], Function]:
    """Compile a function and cache it on disk.

    With a signature it is ready at import, so that no step ever waits for the compiler. Leave
    the signature out only where other kernels are the sole callers.
    """
    compiler = numba.njit(signature, cache=True, error_model="numpy")
    return cast(Callable[[Function], Function], compiler)


def padded(array: Array, rows: int, fill: Any = 0) -> Array:
    """`array` lengthened to `rows` rows."""
    extra = np.full((rows - len(array), *array.shape[1:]), fill, array.dtype)
    return np.concatenate([array, extra])

"""The arrays that an energy is made of, in the types that the kernels take."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
INT32, INT64, FLOAT64 = np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.float64)
_KERNEL_TYPES = {INT32, INT64, FLOAT64}


def as_numbers(values: ArrayLike, name: str) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "buif":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def as_indices(values: ArrayLike, name: str) -> Array:
    array = np.asarray(values)
    if array.size and array.dtype.kind not in "bui":
        raise TypeError(f"{name} must hold integers, not {array.dtype}")
    return array


def as_costs(values: ArrayLike, name: str) -> Array:
    """An aligned, C-contiguous array of int32, int64 or float64, copied only if need be."""
    array = np.asarray(values)
    if array.dtype in _KERNEL_TYPES and (flags := array.flags).c_contiguous and flags.aligned:
        return array
    if as_numbers(array, name).dtype.kind == "u" and array.max(initial=0) > np.iinfo(np.int64).max:
        raise OverflowError(f"{name} overflow 64-bit signed integers; scale them down")
    whole = INT32 if np.can_cast(array.dtype, INT32) else INT64
    return array.astype(FLOAT64 if array.dtype.kind == "f" else whole, order="C")

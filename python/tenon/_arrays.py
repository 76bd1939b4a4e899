"""What an input may be given as."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import Error


def _from_numbers(value: ArrayLike, type_name: str) -> NDArray[Any]:
    """Python's numbers have no width, so they take the model's, unless that changes their kind."""
    array = np.asarray(value)
    if type_name not in np.sctypeDict or array.dtype.kind not in "biuf":
        return array
    wanted = np.dtype(type_name)
    with np.errstate(all="ignore"):
        converted = array.astype(wanted)
    return converted if wanted.kind == "f" or np.array_equal(converted, array) else array


def as_dense(value: ArrayLike, subject: str, type_name: str = "") -> tuple[NDArray[Any], bool]:
    """Also returns whether it is bfloat16, as its bits. It is copied only if it has to be."""
    if isinstance(value, list | tuple | int | float) and not isinstance(value, np.generic):
        value = _from_numbers(value, type_name)
    array = np.asarray(value, order="C")
    dtype = array.dtype
    if not (dtype.isnative and array.flags.aligned):
        array = array.astype(dtype.newbyteorder("="))
    if dtype.kind in "biuf" and dtype.itemsize <= 8 and dtype.isbuiltin != 2:
        return array, False
    if dtype.name == "bfloat16":
        return array.view(np.uint16), True
    raise Error(f"{subject} is {dtype}, a type that Tenon lacks", "unsupported")

"""Bytes as NumPy arrays. NumPy is imported late, so that the command starts quickly."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

Other = TypeVar("Other")


def to_array(dtype: str, shape: Sequence[int], data: bytes) -> NDArray[Any]:
    """A writable array. Elements of a type that NumPy cannot name stay opaque, never guessed."""
    import ml_dtypes  # noqa: F401 - teaches NumPy bfloat16 and the 8-bit floats
    import numpy as np

    try:
        element = np.dtype(dtype)
    except TypeError:
        element = np.dtype(("V", max(len(data) // max(int(np.prod(shape)), 1), 1)))
    return np.frombuffer(bytearray(data), element).reshape(shape)


def from_array(value: ArrayLike) -> tuple[str, tuple[int, ...], bytes]:
    """The type's name, the shape, and little-endian bytes with the last axis fastest."""
    import numpy as np

    array = np.asarray(value)
    if array.dtype.name == "bfloat16":
        array = array.astype(np.float32)  # which is exact, and has a name in a `.npy` file
    data = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
    return array.dtype.name, array.shape, data


def as_npy(value: NDArray[Any] | Other) -> bytes | Other:
    """An array as the bytes of a `.npy` file, and anything else as it is."""
    import numpy as np

    if not isinstance(value, np.ndarray):
        return value
    file = io.BytesIO()
    np.save(file, value, allow_pickle=False)
    return file.getvalue()

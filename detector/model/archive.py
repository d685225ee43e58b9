"""Arrays out of an untrusted `.npz`: no pickle, and nothing allocated before its size is known."""

import math
import zipfile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike

from detector.runtime.products import aligned_zeros

MAX_BYTES = 2 << 30  # unpacked
_LARGEST_VALUE = 1e30


class Archive:
    """Every failure is a ValueError, or whatever `zipfile` raises for damage."""

    def __init__(self, files: zipfile.ZipFile) -> None:
        self._files = files
        if sum(member.file_size for member in files.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GB")

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self._files.namelist()

    def array(
        self, name: str, dtype: DTypeLike, *shape: int | None, most_bytes: int = MAX_BYTES
    ) -> np.ndarray:
        """The array `name`, which must have this type and shape. None is any length."""
        try:
            member = self._files.getinfo(f"{name}.npy")
        except KeyError:
            raise ValueError(f"the array {name} is missing") from None
        if member.file_size > most_bytes:
            raise ValueError(f"{name} is past its limit of {most_bytes >> 20} MB")
        with self._files.open(member) as stream:
            npy.read_magic(stream)
            found, by_columns, stored = npy.read_array_header_1_0(stream)
            fits = len(found) == len(shape) and all(
                wanted in (None, actual) for wanted, actual in zip(shape, found, strict=True)
            )
            if stored != dtype or not fits:
                raise ValueError(f"{name} is {stored} {found}, not {np.dtype(dtype)} {shape}")
            if math.prod(found) * stored.itemsize != member.file_size - stream.tell():
                raise ValueError(f"{name} is not as long as it says")
            values = aligned_zeros(found, dtype)
            order = "F" if by_columns else "C"
            values[...] = np.frombuffer(stream.read(), dtype).reshape(found, order=order)  # type: ignore[call-overload]
        if stored.kind == "f" and not (np.abs(values) < _LARGEST_VALUE).all():
            raise ValueError(f"{name} holds values that are not finite")
        return values

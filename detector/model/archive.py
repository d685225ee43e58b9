"""Arrays out of an untrusted `.npz`: no pickle, and nothing allocated before its size is known."""

import math
import zipfile

import numpy as np
from numpy.lib import format as npy

from detector.runtime.products import aligned_zeros

MAX_BYTES = 2 << 30  # unpacked
_LARGEST_VALUE = 1e30


class Archive(dict[str, np.ndarray]):
    """Reads each array once, when asked. Damage raises ValueError, or whatever `zipfile` does."""

    def __init__(self, files: zipfile.ZipFile) -> None:
        self._files = files
        if sum(member.file_size for member in files.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GB")

    def size(self, name: str) -> int:
        try:
            return self._files.getinfo(f"{name}.npy").file_size
        except KeyError:
            raise ValueError(f"the array {name} is missing") from None

    def __missing__(self, name: str) -> np.ndarray:
        size = self.size(name)
        with self._files.open(f"{name}.npy") as stream:
            npy.read_magic(stream)
            shape, by_columns, dtype = npy.read_array_header_1_0(stream)
            if dtype.kind not in "iuf":
                raise ValueError(f"{name} is {dtype}, not numbers")
            if math.prod(shape) * dtype.itemsize != size - stream.tell():
                raise ValueError(f"{name} is not as long as it says")
            values, stored = aligned_zeros(shape, dtype), np.frombuffer(stream.read(), dtype)
            values[...] = stored.reshape(shape[::-1]).T if by_columns else stored.reshape(shape)
        if dtype.kind == "f" and not (np.abs(values) < _LARGEST_VALUE).all():
            raise ValueError(f"{name} holds values that are not finite")
        self[name] = values
        return values

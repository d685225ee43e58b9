"""Give freed memory back to the system."""

import ctypes
import platform

_HAS_GLIBC = platform.libc_ver()[0] == "glibc"


def trim_heap() -> None:
    """glibc keeps what many small arrays took, though the large ones that follow cannot use it."""
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)

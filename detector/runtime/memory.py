"""Give freed memory back to the system."""

import ctypes
import platform

_HAS_GLIBC = platform.libc_ver()[0] == "glibc"


def trim_heap() -> None:
    """Release the memory that glibc keeps from small arrays, which large ones cannot reuse."""
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)

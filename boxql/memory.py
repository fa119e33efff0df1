"""How boxql's own processes allocate. A program that imports boxql keeps its own settings."""

import ctypes
import platform

# The numbers that glibc gives to M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD, and their values in MB.
SETTINGS = {-1: 128, -2: 16, -3: 32}


def keep_freed_memory() -> None:
    """By default glibc returns each large tensor to the system. Getting it back takes a third of a training step."""
    if platform.libc_ver()[0] == "glibc":
        for setting, megabytes in SETTINGS.items():
            ctypes.CDLL(None).mallopt(setting, megabytes << 20)


def return_freed_memory() -> None:
    """Also what lies between blocks that are still in use, which glibc otherwise keeps for good."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

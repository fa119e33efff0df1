"""Compiles the inner loops with numba."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

# numba's cache sees a change to a function's own file only, though it has compiled in the functions and constants of
# others. So each function is cached under a checksum of all files with compiled code.
_SOURCES = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
_CHECKSUM = zlib.crc32(b"".join(source for source in _SOURCES if b"@compiled" in source))


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function that allocates nothing. Without numba's runtime, calls do not count references to arrays.

    `_nrt` is not public, so pyproject.toml holds numba to the releases that are tested.
    """
    function.__qualname__ += f"_{_CHECKSUM:08x}"
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp"}, "_nrt": False}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable, so every process compiles for itself.
        return cast(Function, numba.njit(**options)(function))


@compiled
def copy(values: NDArray[Any], room: NDArray[Any]) -> None:
    """In compiled code, where an assignment to a slice would allocate."""
    for place in range(len(values)):
        room[place] = values[place]


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, address: Any) -> Any:
    """In compiled code, has the processor start to load the memory at an address. A wrong address does no harm."""

    def write(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        number, pointer = ir.IntType(32), builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, number, number, number])
        to_read, into_every_cache, as_data = map(number, (0, 3, 1))
        call = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind)
        builder.call(call, [pointer, to_read, into_every_cache, as_data])

    return numba.void(numba.uintp), write

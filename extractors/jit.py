"""Numba kernels that are compiled once per machine."""

import contextlib
import inspect
import zlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from numba import njit


def cached_kernel(*dependencies: ModuleType) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function that releases the GIL, and keep the machine code on disk where a folder is writable."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        # Numba notices edits to the kernel's own file only. Its name picks the cache file, so it carries the rest.
        sources = "".join(map(inspect.getsource, dependencies))
        function.__qualname__ += f"_{zlib.crc32(sources.encode()):08x}"
        kernel = njit(nogil=True, error_model="numpy")(function)
        with contextlib.suppress(RuntimeError):
            kernel.enable_caching()
        return kernel

    return compile_lazily

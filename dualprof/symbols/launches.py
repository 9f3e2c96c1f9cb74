"""The user's line in a frame that launches CUDA work, past what CUDA's headers and compilers put there."""

import re
from collections.abc import Sequence

from dualprof.symbols.code import Level, symbolize
from dualprof.symbols.libraries import is_library_header
from dualprof.symbols.places import Address, Binary, Place, State

_CUDA_FILES = re.compile(r"\.stub\.c$|/tmpxft_|/include/(cccl/)?(crt/|thrust/|cub/|cuda/|cuda\w*\.h|cublas\w*\.h)")


def resolve_launches(binary: Binary, addresses: Sequence[Address]) -> tuple[State, list[Place]]:
    """A frame that holds none of the user's lines gets a place without one."""
    state, codes = symbolize(binary, {address.offset - 1 for address in addresses})
    places = []
    for address in addresses:
        levels = code.levels if (code := codes.get(address.offset - 1)) else ()
        own = next((level for level in reversed(levels) if _is_users(level, address.callee)), None)
        function = (own or levels[-1]).function or None if levels else None
        places.append(Place(function, own.file if own else None, own.line if own else None, approximate=False))
    return state, places


def _is_users(level: Level, kernel: str | None) -> bool:
    """nvcc gives the host a function of the kernel's own name, which only passes the launch on."""
    if not level.file or level.function == kernel or "__device_stub_" in level.function:
        return False
    return not (is_library_header(level.file) or _CUDA_FILES.search(level.file))

"""OTF2's C functions. The package's own wrappers take ten times as long, and it has none that work for callbacks."""

import ctypes
from typing import Any

from _otf2.Config import conf
from cffi import FFI

_ffi: Any = FFI()


def function(name: str, c_type: str) -> Any:
    return _ffi.cast(c_type, ctypes.cast(getattr(conf.lib, f"OTF2_{name}"), ctypes.c_void_p).value)


def event_writer(name: str, *types: str) -> Any:
    """It takes the addresses of a writer and of attributes, the time, and then values of these types."""
    return function(f"EvtWriter_{name}", f"int (*)({', '.join(('uintptr_t', 'uintptr_t', 'uint64_t', *types))})")

"""The record layouts and numbers, read from the header that the C code is built with."""

import re
from enum import IntEnum
from pathlib import Path
from typing import Any

from cffi import FFI

from dualprof.native import installed_path

ffi: Any = FFI()
_header = Path(installed_path("include", "dualprof_format.h")).read_text(encoding="utf-8")
ffi.cdef(re.sub(r"^#(pragma|include).*", "", _header, flags=re.MULTILINE))

dp: Any = ffi.dlopen(None)
"""The header's constants, such as `dp.DP_FORMAT_VERSION`."""

_SHORTER = {"MPI_CALL": "MPI"}  # In C, that name is the model's.


def _enum(name: str, c_name: str, prefix: str) -> Any:
    members = {key.removeprefix(prefix): value for key, value in ffi.typeof(f"enum {c_name}").relements.items()}
    members = {_SHORTER.get(key, key): value for key, value in members.items()}
    make: Any = IntEnum
    return make(name, members, module=__name__)


Kind = _enum("Kind", "dp_kind", "DP_")
Field = _enum("Field", "dp_field", "DP_FIELD_")
Ending = _enum("Ending", "dp_ending", "DP_")
Model = _enum("Model", "dp_model", "DP_")
ThreadRole = _enum("ThreadRole", "dp_thread_role", "DP_THREAD_")
AddressRole = _enum("AddressRole", "dp_address_role", "DP_ADDRESS_")
Owner = _enum("Owner", "dp_frame_owner", "DP_")
SampleFlag = _enum("SampleFlag", "dp_sample_flag", "DP_")

WAITING_KINDS = range(dp.DP_FIRST_WAITING_KIND, dp.DP_FIRST_DEVICE_KIND)
DEVICE_KINDS = range(dp.DP_FIRST_DEVICE_KIND, dp.DP_FIRST_MUTEX_KIND)
MUTEX_KINDS = range(dp.DP_FIRST_MUTEX_KIND, dp.DP_FIRST_INSTANT_KIND)
TRANSFER_KINDS = range(Kind.UPLOAD, Kind.DEVICE_COPY + 1)
WORK_KINDS = (Kind.KERNEL, *TRANSFER_KINDS)
"""What a device does. Each is two spans: the host's call, and the device's work."""


def name_of(enum: Any, number: int) -> str:
    """The lower-case name; a number from a newer version stays a number."""
    member = enum._value2member_map_.get(number)
    return str(number if member is None else member.name.lower())

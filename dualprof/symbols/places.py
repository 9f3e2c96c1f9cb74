"""What `resolve` is asked, and what it answers."""

from enum import Enum, IntEnum

from attrs import field, frozen


class Role(IntEnum):
    """What an address has to do with its construct."""

    RETURN = 0  # the return address of a call into the runtime
    ENTRY = 1  # the entry of a body that the compiler outlined
    TAIL = 2  # the entry of a function that reached the runtime by a tail call
    LAUNCH = 100  # a return address on the stack of a call to CUDA; its callee is the kernel. No recorder writes it.


@frozen
class Address:
    offset: int  # an ELF virtual address: the run-time address less the module's load bias
    role: Role
    callee: str | None = None  # the runtime's entry point, when known
    rough_line: int = field(default=0, eq=False)  # what flang told its runtime: the directive's line, or one above
    call: int = 0  # of an ENTRY: where the call that passed the body returns to


@frozen(cache_hash=True)
class Binary:
    """A module as it was at recording. Size and time identify it only when it has no build id."""

    path: str
    build_id: str | None
    size: int
    mtime_ns: int


@frozen
class Place:
    function: str | None
    file: str | None
    line: int | None
    approximate: bool  # the line may be off
    language: str | None = field(default=None, eq=False)  # "fortran" or "c", which stands for C++ too
    may_not_wait: bool = field(default=False, eq=False)  # a `single` for which the source shows no closing barrier


class State(Enum):
    OK = "ok"
    NO_DEBUG_INFO = "no_debug_info"
    REBUILT = "rebuilt"
    MISSING = "missing"


NOWHERE = Place(None, None, None, approximate=False)

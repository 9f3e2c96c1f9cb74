"""Turns code addresses into the user's function, file and the pragma's line."""

from dualprof.symbols.constructs import ENDLESS_SINGLE
from dualprof.symbols.image import is_fortran
from dualprof.symbols.names import kernel_name, user_function
from dualprof.symbols.places import Address, Binary, Place, Role, State
from dualprof.symbols.resolver import resolve

__all__ = [
    "ENDLESS_SINGLE",
    "Address",
    "Binary",
    "Place",
    "Role",
    "State",
    "is_fortran",
    "kernel_name",
    "resolve",
    "user_function",
]

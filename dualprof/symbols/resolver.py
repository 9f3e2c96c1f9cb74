"""Checks that a binary is the recorded one, and places its addresses."""

import os
import stat
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from elftools.elf.elffile import ELFFile

from dualprof.symbols.debuginfo import DebugInfo
from dualprof.symbols.image import Image, build_id
from dualprof.symbols.locator import Locator
from dualprof.symbols.places import NOWHERE, Address, Binary, Place, Role, State
from dualprof.symbols.survey import Survey


def state_of(binary: Binary) -> State:
    """OK if the recorded file is there."""
    try:
        status = os.stat(binary.path)
    except (OSError, ValueError):
        return State.MISSING
    if not stat.S_ISREG(status.st_mode) or not os.access(binary.path, os.R_OK):
        return State.MISSING
    return State.OK if _is_same(binary, status) else State.REBUILT


def resolve(binary: Binary, addresses: Sequence[Address]) -> tuple[State, list[Place]]:
    """One place for each address, in order. Whatever the file holds, this raises nothing."""
    nowhere = [NOWHERE] * len(addresses)
    if (state := state_of(binary)) != State.OK:
        return state, nowhere
    with suppress(Exception), ExitStack() as resources:  # pyelftools raises errors of any type on a damaged file.
        # A copy is younger than the build, and would let an edited source pass for the one that was compiled.
        modified_ns = os.stat(binary.path).st_mtime_ns
        built_ns = min(modified_ns, binary.mtime_ns or modified_ns)
        return _locate(Path(binary.path).absolute(), addresses, built_ns, resources)
    return State.NO_DEBUG_INFO, nowhere


def _locate(path: Path, addresses: Sequence[Address], built_ns: int, resources: ExitStack) -> tuple[State, list[Place]]:
    image = Image(resources.enter_context(ELFFile.load_from_path(str(path))), path, resources)
    debug = _debug_info(image, [address.offset - (address.role == Role.RETURN) for address in addresses], resources)
    locator = Locator(image, debug, built_ns)
    places = dict.fromkeys(addresses, NOWHERE)
    # Neighbours share their unit, and a body is known to be folded before the calls in it are placed.
    for address in sorted(places, key=lambda address: (address.offset, address.role)):
        with suppress(Exception):
            places[address] = locator.place(address)
        if debug:
            debug.trim()
    return State.OK if debug else State.NO_DEBUG_INFO, [places[address] for address in addresses]


def _debug_info(image: Image, addresses: list[int], resources: ExitStack) -> DebugInfo | None:
    if image.debug is None:
        return None
    try:
        debug = DebugInfo(image.debug)
        # Start-up code or one library built with -g does not make the user's code debuggable.
        if addresses and not any(map(debug.covers, addresses)):
            return None
    except Exception:  # The symbol table still names functions.
        return None
    with suppress(Exception):  # The survey only saves time, so binutils may be missing.
        if debug.is_worth_surveying(addresses):
            functions = filter(None, map(image.function_at, addresses))
            spans = {range(start, start + size) for found in functions for start, size, _ in image.parts(found)}
            debug.survey = Survey(image.debug.stream.name, spans, resources)
    return debug


def _is_same(binary: Binary, status: os.stat_result) -> bool:
    if not binary.build_id:
        return (status.st_size, status.st_mtime_ns) == (binary.size, binary.mtime_ns)
    with suppress(Exception), ELFFile.load_from_path(binary.path) as elf:
        return build_id(elf) == binary.build_id.lower()
    return False

"""Questions about DWARF's debugging information entries (DIEs)."""

from collections.abc import Iterator
from typing import cast

from elftools.dwarf.compileunit import CompileUnit
from elftools.dwarf.die import DIE
from elftools.dwarf.ranges import BaseAddressEntry

from dualprof.symbols.names import LAMBDA, is_outlined, source_name, without_signature

_CLASSES = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
_BLOCKS = ("DW_TAG_lexical_block", "DW_TAG_try_block", "DW_TAG_catch_block")
_HOLDERS = ("DW_TAG_subprogram", "DW_TAG_module", "DW_TAG_namespace", *_BLOCKS, *_CLASSES)
_LONGEST_CHAIN = 8
_FORTRANS = (0x07, 0x08, 0x0E, 0x22, 0x23, 0x2D, 0x41)  # DW_LANG_Fortran77 to DW_LANG_Fortran23


def ranges(die: DIE) -> list[range]:
    """The addresses of the DIE's code, less what the linker discarded."""
    attributes = die.attributes
    if "DW_AT_ranges" in attributes:
        found = list(_listed_ranges(die))
    elif "DW_AT_low_pc" in attributes and "DW_AT_high_pc" in attributes:
        low, high = attributes["DW_AT_low_pc"].value, attributes["DW_AT_high_pc"]
        found = [range(low, high.value if high.form.startswith("DW_FORM_addr") else low + high.value)]
    else:
        return []
    return [span for span in found if span and span.start]


def _listed_ranges(die: DIE) -> Iterator[range]:
    lists = die.dwarfinfo.range_lists()
    unit = cast(CompileUnit, die.cu)
    unit_start = unit.get_top_DIE().attributes.get("DW_AT_low_pc")
    base = unit_start.value if unit_start else 0
    for entry in lists.get_range_list_at_offset(die.attributes["DW_AT_ranges"].value, unit) if lists else ():
        if isinstance(entry, BaseAddressEntry):
            base = entry.base_address
        else:
            shift = 0 if entry.is_absolute else base
            yield range(shift + entry.begin_offset, shift + entry.end_offset)


def subprograms(unit: CompileUnit) -> Iterator[DIE]:
    """Every function in the unit. Those outside namespaces and classes, where code seldom is, come first."""
    likely = [unit.get_top_DIE()]
    unlikely: list[DIE] = []
    while likely or unlikely:
        holder = (likely or unlikely).pop()
        for die in holder.iter_children():
            if die.tag == "DW_TAG_subprogram":
                yield die
            if die.has_children and die.tag in _HOLDERS and "DW_AT_declaration" not in die.attributes:
                is_local = holder.tag == "DW_TAG_subprogram" or holder.tag in _BLOCKS
                (likely if is_local or die.tag in ("DW_TAG_subprogram", "DW_TAG_module") else unlikely).append(die)


def inlined_at(function: DIE, address: int) -> list[DIE]:
    """The inlined calls that hold the address, outermost first."""
    for die in function.iter_children():
        if die.tag == "DW_TAG_inlined_subroutine":
            if any(address in span for span in ranges(die)):
                return [die, *inlined_at(die, address)]
        elif die.tag in _BLOCKS and (inner := inlined_at(die, address)):
            return inner
    return []


def origins(die: DIE) -> list[DIE]:
    """The DIE, then those that it takes attributes from, down to the declaration."""
    chain = [die]
    while len(chain) < _LONGEST_CHAIN:
        links = (link for link in ("DW_AT_abstract_origin", "DW_AT_specification") if link in chain[-1].attributes)
        if not (link := next(links, None)):
            break
        chain.append(chain[-1].get_DIE_from_attribute(link))
    return chain


def text(die: DIE, *attributes: str) -> str:
    values = (source.attributes.get(name) for source in origins(die) for name in attributes)
    return next((value.value.decode(errors="replace") for value in values if value), "")


def language(die: DIE) -> str | None:
    """That of the unit in which it was declared."""
    code = origins(die)[-1].cu.get_top_DIE().attributes.get("DW_AT_language")
    return None if code is None else "fortran" if code.value in _FORTRANS else "c"


def function_name(die: DIE) -> str:
    """The user's name for a function; empty for a compiler's helper that names none."""
    symbol, name = text(die, "DW_AT_linkage_name", "DW_AT_MIPS_linkage_name"), text(die, "DW_AT_name")
    if symbol.startswith("_Z"):
        return source_name(symbol, fortran=False)
    if not name or is_outlined(name) or name.startswith("."):
        return source_name(name or symbol, fortran=False)
    declaration = origins(die)[-1]
    if "C++" not in text(declaration.cu.get_top_DIE(), "DW_AT_producer"):
        return source_name(name, fortran=False)
    # GCC gives no mangled name to static functions and lambdas.
    return "::".join([*_scopes(declaration), without_signature(name)]).replace(f"{LAMBDA}::operator()", LAMBDA)


def _scopes(die: DIE) -> list[str]:
    parent = die.get_parent()
    if parent is None or parent.tag not in _HOLDERS:
        return []
    if parent.tag == "DW_TAG_subprogram":
        return [function_name(parent)]
    name = text(parent, "DW_AT_name")
    if parent.tag in _CLASSES and (not name or name.startswith("<lambda")):
        name = LAMBDA
    return [*_scopes(parent), without_signature(name)] if name else _scopes(parent)


def program_name(function: DIE) -> str:
    """The name of the Fortran main program in the function's unit; empty if there is none."""
    programs = origins(function)[-1].cu.get_top_DIE().iter_children()
    return next((text(die, "DW_AT_name") for die in programs if "DW_AT_main_subprogram" in die.attributes), "")

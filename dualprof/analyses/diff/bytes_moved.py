"""Judges the bytes that partners copy. They do not vary from run to run, so no noise is allowed for."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from dualprof.analyses.constructs import Construct
from dualprof.analyses.diff.changes import MIN_SHARE, Change, change_at, largest_first, where
from dualprof.analyses.diff.clauses import copied_variables
from dualprof.analyses.diff.pairing import Partners, lead_of, variable_of
from dualprof.units import plural, size

# Compilers differ in how they pass scalars and array descriptors.
_MIN_BYTES = 1024
_MIN_BYTES_A_COPY = 128


def find_byte_changes(groups: Sequence[Partners]) -> list[Change]:
    """By function, so that a copy which moves to another construct is no change."""
    by_function: dict[str | None, list[Partners]] = defaultdict(list)
    for partners in groups:
        by_function[lead_of(partners).function].append(partners)
    changes = []
    for kind in ("upload", "download"):
        all_before, _ = _sums(groups, kind)
        total_before, total_after = _sums(groups, kind, _MIN_BYTES_A_COPY)
        for own in by_function.values():
            before, after = _sums(own, kind, _MIN_BYTES_A_COPY)
            # Without a like change in the whole run, the copy only moved to another function.
            sign = 1 if after > before else -1
            extra = min(sign * (after - before), sign * (total_after - total_before))
            old_bytes, new_bytes = _sums(own, kind)
            if min(extra, sign * (new_bytes - old_bytes)) >= max(_MIN_BYTES, MIN_SHARE * total_before):
                changes.append(_byte_change(own, kind, (old_bytes, new_bytes), all_before))
    return largest_first(changes)


def _sums(groups: Sequence[Partners], kind: str, least_a_copy: int = 0) -> list[int]:
    sides = ([row for pair in groups if (group := pair[side]) for row in group.of_kind(kind)] for side in (0, 1))
    return [sum(row.bytes for row in rows if row.bytes and row.bytes >= least_a_copy * row.count) for rows in sides]


def _byte_change(groups: Sequence[Partners], kind: str, values: tuple[int, int], total_before: int) -> Change:
    before, after = values
    more = after > before
    ordered = [(old, new) if more else (new, old) for old, new in groups]
    lighter, heavier = max(ordered, key=lambda pair: _sums([pair], kind)[1] - _sums([pair], kind)[0])
    assert heavier
    location = heavier.lead.location
    variables, certain = _culprits(lighter.of_kind(kind) if lighter else [], heavier.of_kind(kind))
    copies = sum(row.count for row in heavier.of_kind(kind) if not variables or variable_of(row) in variables)
    # Only the later run's source is likely to be still as it was compiled.
    if not variables and more and location.file and location.line and not location.approximate:
        variables = copied_variables(location.file, location.line, kind, location.language)
        certain = len(variables) == 1
    listed = ", ".join(variables[:4]) + (", ..." if len(variables) > 4 else "")
    what = f"{'' if certain else 'among '}{listed}, in " if variables else ""
    message = (
        f"{location.function or 'unknown code'} {kind}s {size(abs(after - before))} {'more' if more else 'less'} "
        f"({size(before)} -> {size(after)}): {what}{plural(copies, 'transfer')}{where(location)}"
        f"{'' if more else ' before'}"
    )
    return change_at(f"{kind}_bytes", location, values, total_before, message, variables)


def _culprits(lighter: Sequence[Construct], heavier: Sequence[Construct]) -> tuple[list[str], bool]:
    """The variables that explain the difference, and whether each surely adds to it."""
    growth: Counter[str | None] = Counter()
    for sign, rows in ((-1, lighter), (1, heavier)):
        for row in rows:
            growth[variable_of(row)] += sign * (row.bytes or 0)
    extra = growth.total()
    unnamed = -growth.pop(None, 0)
    grown = [(name, amount) for name, amount in growth.most_common() if name and amount > MIN_SHARE * extra]
    # What the other run copies without names may be any variable that is small enough.
    surely = [name for name, amount in grown if amount > unnamed]
    return (surely, True) if surely else ([name for name, _ in grown], len(grown) == 1)

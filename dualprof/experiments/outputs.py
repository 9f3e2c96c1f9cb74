"""Finds a change in a program's output, beyond what varies from run to run anyway."""

import re
from collections import defaultdict
from collections.abc import Sequence

_NUMBER = re.compile(r"[-+]?\b(?:0x)?[0-9a-f]*[0-9][0-9a-f]*(?:\.[0-9]*)?(?:[ed][-+]?[0-9]+)?|[0-9]+", re.IGNORECASE)
_OF_TIME = re.compile(r"time|elapsed|wall|\bsec|[0-9] ?m?s\b|/s\b", re.IGNORECASE)
_Lines = dict[str, list[tuple[str, list[str]]]]


def _by_wording(output: str) -> _Lines:
    """The lines that differ only in their numbers, each with those."""
    lines: _Lines = defaultdict(list)
    for line in filter(None, map(str.strip, output.splitlines())):
        lines["".join(_NUMBER.sub("#", line).split())].append((line, _NUMBER.findall(line)))
    return lines


def find_changes(usual: Sequence[str], others: Sequence[str]) -> list[str]:
    """In words. Lines may come in any order; a number counts only if all the usual outputs agree in its column."""
    known, wanted = ([_by_wording(output) for output in dict.fromkeys(side)] for side in (usual, others))
    is_steady = all(each.keys() == known[0].keys() for each in known)
    changes: dict[str, str] = {}  # one for each wording
    for lines in wanted:
        for wording, old in known[0].items():
            if change := _change(old, [each.get(wording, []) for each in known], lines.get(wording, [])):
                changes.setdefault(wording, change)
        for wording, own in lines.items():
            if is_steady and wording not in known[0]:
                changes.setdefault(wording, f"it adds the line `{own[0][0][:100]}`")
    # A short time may be printed alike in all the usual runs, and must not crowd out a result.
    return sorted(changes.values(), key=lambda change: bool(_OF_TIME.search(change)))


def _change(
    old: list[tuple[str, list[str]]], all_old: Sequence[list[tuple[str, list[str]]]], new: list[tuple[str, list[str]]]
) -> str | None:
    if any(len(each) != len(old) for each in all_old):
        return None
    if len(new) != len(old):
        return f"lines like `{old[0][0][:100]}` number {len(new)}, not {len(old)}"
    for column in range(min(len(numbers) for each in (*all_old, new) for _, numbers in each)):
        before, *repeats, after = (
            sorted((numbers[column], line) for line, numbers in each) for each in (*all_old, new)
        )
        if all([value for value, _ in each] == [value for value, _ in before] for each in repeats):
            for (old_value, old_line), (new_value, new_line) in zip(before, after, strict=True):
                if old_value != new_value:
                    return f"`{old_line[:100]}` becomes `{new_line[:100]}`"
    return None

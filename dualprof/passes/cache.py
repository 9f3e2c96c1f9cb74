"""Keeps what was read from long timelines in the trace, so that asking again is quick."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from dualprof.model import Process
from dualprof.store.results import read_results, write_results

_MIN_EVENTS = 500_000


def read(processes: Sequence[Process], name: str, types: tuple[Any, ...]) -> dict[str, tuple[Any, ...]]:
    """By the process's uid. They are stored as JSON, since a trace may come from anyone."""
    found = {}
    for uid, text in read_results(processes, name).items() if _pays(processes) else ():
        seal, _, value = text.partition(" ")
        with suppress(Exception):  # A damaged one is computed again.
            if seal == _seal(value):
                found[uid] = _converter().loads(value, tuple[types])  # type: ignore[valid-type]
    return found


def write(processes: Sequence[Process], name: str, results: Sequence[tuple[Process, Any]]) -> None:
    if name and _pays(processes):
        texts = ((process, _converter().dumps(value)) for process, value in results)
        write_results(name, [(process, f"{_seal(text)} {text}") for process, text in texts])


def _pays(processes: Sequence[Process]) -> bool:
    return sum(process.timeline_events for process in processes) >= _MIN_EVENTS


@cache
def _converter() -> Any:
    import cattrs.preconf.json

    return cattrs.preconf.json.make_converter()


@cache
def _code_version() -> bytes:
    package = Path(__file__).parents[1]
    sources = sorted(path for part in ("model", "correlate", "analyses") for path in (package / part).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


def _seal(text: str) -> str:
    """A result that was damaged, or that other code computed, is not reused."""
    return hashlib.sha256(_code_version() + text.encode()).hexdigest()

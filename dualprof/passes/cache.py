"""Keeps what was read from long timelines in the trace, so that asking again is quick."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from attrs import frozen

from dualprof.model import Process
from dualprof.store.results import read_results, write_results

_MIN_EVENTS = 500_000
_MAX_BYTES = 256 << 20  # for a run, since they all pass through the client


@frozen
class Cache:
    """For the passes of one walk. Results are stored as JSON, since a trace may come from anyone."""

    types: Mapping[Any, Any]  # of each stored pass's result
    name: str
    bytes_a_process: int

    @classmethod
    def of(cls, processes: Sequence[Process], passes: Mapping[Any, Any]) -> "Cache":
        pays = sum(process.timeline_events for process in processes) >= _MIN_EVENTS
        types = {kind: kind.stored_as for kind in passes if kind.stored_as and pays}
        name = " ".join(f"{kind.__name__}{getattr(passes[kind], 'keywords', '')}" for kind in types)
        return cls(types, name, _MAX_BYTES // max(len(processes), 1))

    def read(self, processes: Sequence[Process]) -> list[dict[Any, Any]]:
        """For each process, the results of all the stored passes or of none."""
        texts = read_results(processes, self.name) if self.types else {}
        return [self._results_in(texts.get(process.uid, "")) for process in processes]

    def _results_in(self, text: str) -> dict[Any, Any]:
        seal, _, value = text.partition(" ")
        with suppress(Exception):  # A damaged one is computed again.
            if value and seal == _seal(value):
                results = _converter().loads(value, tuple[tuple(self.types.values())])  # type: ignore[misc]
                return dict(zip(self.types, results, strict=True))
        return {}

    def text_of(self, results: Mapping[Any, Any]) -> str:
        """Empty if they are not to be stored."""
        value = _converter().dumps([results[kind] for kind in self.types]) if self.types else ""
        return f"{_seal(value)} {value}" if 0 < len(value) <= self.bytes_a_process else ""

    def write(self, texts: Sequence[tuple[Process, str]]) -> None:
        write_results(self.name, texts)


@cache
def _converter() -> Any:
    import cattrs.preconf.json

    converter = cattrs.preconf.json.make_converter()
    # Columns are long, and would otherwise be converted value by value.
    converter.register_structure_hook_func(lambda kind: kind == list[int], lambda values, _: list(map(int, values)))
    converter.register_unstructure_hook_func(lambda kind: kind == list[int], list)
    return converter


@cache
def _code_version() -> bytes:
    package = Path(__file__).parents[1]
    sources = sorted(path for part in ("model", "correlate", "analyses") for path in (package / part).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


def _seal(text: str) -> str:
    """A result that was damaged, or that other code computed, is not reused."""
    return hashlib.sha256(_code_version() + text.encode()).hexdigest()

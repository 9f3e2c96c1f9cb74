"""Copies, allocations and releases, as the analyses of device data see them."""

from typing import ClassVar

from attrs import frozen

from dualprof.analyses.advice.cause import Cause
from dualprof.analyses.advice.evidence import Evidence, amount
from dualprof.analyses.advice.wording import Case
from dualprof.model import Column, Site, Table
from dualprof.units import plural, size

DUPLICATE_TRANSFER, ROUND_TRIP, REPEATED_ALLOC, UNUSED_ALLOC, UNUSED_TRANSFER = range(1, 6)


@frozen(eq=False)
class Moves(Table):
    """In the order in which they were made."""

    kind: Column
    site: Column
    construct: Column
    device: Column
    bytes: Column
    hash: Column
    host_address: Column
    device_address: Column
    time: Column
    is_untimed: Column
    epoch: Column  # the same for the moves of one device that have no kernel between them
    releases: Column  # how many came before it
    verdict: Column  # of the Waste that it is; 0 if none
    blamed: Column  # its site; for a release, that of its allocation


@frozen(kw_only=True)
class Judged(Evidence):
    """All the moves of a site that the timeline shows."""


@frozen(kw_only=True)
class Waste(Cause):
    """Moves that were not needed."""

    verdict: ClassVar[int]
    bytes: int = amount()
    untimed: int = amount()  # how many of them nobody timed as they ran

    @property
    def wasted_bytes(self) -> int:
        return self.bytes

    def shared_fix(self, site: Site) -> tuple[object, ...] | None:
        """One data region serves all the constructs of a function that move a variable."""
        return (site.kind, site.name, site.location.file, site.location.function) if site.name else None

    def what(self, case: Case, noun: str) -> str:
        return f"{plural(self.count, noun)}{case.of_variables} ({size(self.bytes)})"

    @property
    def timing_note(self) -> str:
        return f" Of them, {self.untimed:,} were not timed as they ran, so the real saving is larger." * bool(
            self.untimed
        )

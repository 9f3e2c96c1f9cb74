"""Puts one cause at one place into words."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add

from attrs import evolve, field, frozen

from dualprof.analyses.findings import (
    contention,
    imbalance,
    repeated_alloc,
    same_content,
    serial,
    small_regions,
    task_chain,
    task_overhead,
    unused,
)
from dualprof.analyses.findings.ledger import Loss
from dualprof.analyses.findings.moves import VERDICTS
from dualprof.analyses.findings.prediction import Prediction
from dualprof.analyses.findings.source_line import Surroundings, source_line, surroundings
from dualprof.analyses.findings.wording import Case
from dualprof.model import Location, Process, Recording, Totals
from dualprof.units import plural

_ASPECTS = {"first": "at the start", "last": "at the end", "alone": "a team of one"}
_DESCRIBERS: dict[str, Callable[[Case], tuple[str, str]]] = {
    "imbalance": imbalance.describe,
    "contention": contention.describe,
    "serial": serial.describe,
    "task_chain": task_chain.describe,
    "task_overhead": task_overhead.describe,
    "small_regions": small_regions.describe,
    "duplicate_transfer": same_content.describe_duplicate,
    "round_trip": same_content.describe_round_trip,
    "repeated_alloc": repeated_alloc.describe,
    "unused_alloc": unused.describe_alloc,
    "unused_transfer": unused.describe_transfer,
}


@frozen
class Finding:
    kind: str
    file: str | None
    line: int | None
    function: str | None
    count: int
    bytes: int | None
    saving_ns: int  # the wall time that the run would shed with this one cause gone
    message: str
    fix: str
    source: str | None  # the line's text, if the file is there
    location: Location = field(repr=False, metadata={"json": False})
    aspect: str = field(default="", repr=False, metadata={"json": False})  # tells apart findings of one line

    @property
    def title(self) -> str:
        return f"{self.kind} ({self.aspect})" if self.aspect else self.kind


def describe(recording: Recording, prediction: Prediction, losses: Sequence[Loss], whole: Loss) -> Finding:
    """`losses` are those of the process that the cause costs most, and `whole` is the run's."""
    process = prediction.process
    losses = sorted(losses, key=lambda loss: -loss.lost_ns)
    loss, site = _combined(losses, process), process.site(losses[0].site)
    location, sites = site.location, list(dict.fromkeys(each.site for each in losses))
    source = source_line(location, recording.started_ns)
    around = surroundings(location) if source else Surroundings()
    case = Case(
        loss=loss,
        site=site,
        totals=reduce(add, (process.totals.get(number, Totals()) for number in sites)),
        other=process.site(loss.other),
        team=prediction.threads,
        source=around.directive or (source or "").lower(),
        around=around,
        names=tuple(sorted({name for number in sites if (name := process.site(number).name)})),
        has_ranks=process.rank is not None,
    )
    message, fix = _DESCRIBERS[loss.cause](case)
    if len(recording.processes) > 1:
        message = f"In {process.label}: {message[0].lower()}{message[1:]}"
    if prediction.team > prediction.threads and loss.cause not in VERDICTS:
        message += f" There are more threads ({prediction.team}) than cores, so part of this is waiting for a core."
        fewer = f"First run with at most {plural(prediction.threads, 'thread')}, one for each core"
        fix = f"{fewer}, unless results depend on their number. {fix}"
    count = whole.count - sum(each.count for each in losses) + loss.count
    size = whole.bytes if loss.cause in VERDICTS else None
    aspect = _ASPECTS.get(loss.variant, "")
    place = (location.file, location.line, location.function)
    return Finding(loss.cause, *place, count, size, whole.lost_ns, message, fix, source, location, aspect)


def _combined(losses: Sequence[Loss], process: Process) -> Loss:
    """The largest comes first."""
    largest, loss = losses[0], reduce(add, losses)
    if loss.cause == "serial" and not loss.variant and largest.lost_ns < 0.9 * loss.lost_ns:
        return evolve(loss, variant="mostly")
    if loss.cause == "imbalance":  # One line may have two barriers, such as a loop's and its region's.
        alike = (each for each in losses if process.site(each.site).kind == process.site(largest.site).kind)
        return evolve(reduce(add, alike), lost_ns=loss.lost_ns)
    return loss

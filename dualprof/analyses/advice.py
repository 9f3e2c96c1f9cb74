"""What to change, and what it would save. docs/advice.md defines each finding."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add

from attrs import evolve, frozen

from dualprof.analyses.breakdown import split_process
from dualprof.analyses.caveats import list_caveats
from dualprof.analyses.efficiency import Efficiency, find_efficiency
from dualprof.analyses.findings.finding import Finding, describe
from dualprof.analyses.findings.ledger import Loss
from dualprof.analyses.findings.merging import Schedule
from dualprof.analyses.findings.moves import VERDICTS
from dualprof.analyses.findings.notes import list_notes
from dualprof.analyses.findings.prediction import Prediction, predict
from dualprof.analyses.scan import Scan, damage_notices, scan_processes
from dualprof.model import TRANSFER_KINDS, Notice, Recording

__all__ = ["LEAST_SHARE", "Advice", "Finding", "advise", "advise_from"]

LEAST_SHARE = 0.01
_LEAST_SAVING_NS = 1_000_000  # less is a thread's start, or one turn of the scheduler


@frozen
class Advice:
    run: int
    wall_ns: int
    findings: tuple[Finding, ...]  # the largest saving first
    efficiency: Efficiency | None  # None without parallel regions on the host
    warnings: tuple[Notice, ...]
    rank: int | None = None  # the one that was chosen


def advise(recording: Recording) -> Advice:
    scans = scan_processes(recording.processes)
    advice = advise_from(recording, scans)
    caveats = list_caveats(recording, [scan.evidence for scan in scans])
    return evolve(advice, warnings=(*damage_notices(scans), *advice.warnings, *caveats))


def advise_from(recording: Recording, scans: Sequence[Scan]) -> Advice:
    """Its warnings are only those that concern the findings."""
    predictions = [
        predict(process, scan.evidence, split_process(process, scan.overlap))
        for process, scan in zip(recording.processes, scans, strict=True)
    ]
    findings = sorted(_findings(recording, predictions), key=lambda found: (-found.saving_ns, -(found.bytes or 0)))
    notices = tuple(list_notes(predictions))
    efficiency = find_efficiency(predictions)
    return Advice(recording.number, recording.wall_ns, tuple(findings), efficiency, notices, recording.rank)


def _findings(recording: Recording, predictions: Sequence[Prediction]) -> Iterator[Finding]:
    groups: dict[tuple[object, ...], dict[int, list[Loss]]] = defaultdict(lambda: defaultdict(list))
    for index, prediction in enumerate(predictions):
        for loss in prediction.losses:
            site = prediction.process.site(loss.site)
            apart = loss.variant if loss.cause == "serial" else site.kind if site.kind in TRANSFER_KINDS else None
            groups[loss.cause, site.location, apart][index].append(loss)
    schedule = Schedule(predictions)
    for (cause, *_), by_process in groups.items():
        savings = {index: sum(loss.lost_ns for loss in losses) for index, losses in by_process.items()}
        saving_ns = min(schedule.saving_ns(str(cause), savings), recording.wall_ns)
        if cause in VERDICTS or saving_ns >= max(LEAST_SHARE * recording.wall_ns, _LEAST_SAVING_NS):
            worst = max(savings, key=savings.__getitem__)
            whole = reduce(add, (loss for losses in by_process.values() for loss in losses))
            yield describe(recording, predictions[worst], by_process[worst], evolve(whole, lost_ns=saving_ns))

"""Two runs, or two groups of repeats, side by side. docs/compare.md gives the rules."""

from collections.abc import Iterator, Sequence

from attrs import field, frozen

from dualprof.analyses.caveats import list_caveats
from dualprof.analyses.constructs import Construct
from dualprof.analyses.diff.bytes_moved import find_byte_changes
from dualprof.analyses.diff.callers import by_callers
from dualprof.analyses.diff.changes import Change, find_time_changes, wall_change
from dualprof.analyses.diff.functions import FunctionChange, find_function_changes, why_no_functions
from dualprof.analyses.diff.pairing import Partners, growth_ns, pair, pair_members
from dualprof.analyses.diff.repeats import Judge, Repeats
from dualprof.analyses.noise import typical
from dualprof.model import Notice, Recording


@frozen
class Side:
    run: int
    command: tuple[str, ...]
    complete: bool
    processes: int
    threads: int  # the most in one process
    wall_ns: int
    launches: int | None  # these three are None for a run that shows no device at work
    upload_bytes: int | None
    download_bytes: int | None
    runs: tuple[int, ...] = ()  # the repeats that count; `run` is the last, and the figures are typical of all
    walls_ns: tuple[int, ...] = ()  # of each
    exit_statuses: tuple[int, ...] = ()  # those other than 0, of any process of those runs
    built_ns: int = field(default=0, repr=False, metadata={"json": False})

    def fault_beside(self, other: "Side") -> str | None:
        """Why it cannot be judged. Some programs always exit with one odd status, so only a new one is a failure."""
        if not self.complete:
            return "did not finish"
        return next(
            (f"exited with status {each}" for each in self.exit_statuses if each not in other.exit_statuses), None
        )


@frozen
class Row:
    kind: str
    function: str | None
    before: Construct | None
    after: Construct | None


@frozen
class Diff:
    before: Side
    after: Side
    losses: tuple[Change, ...]  # extra bytes first, because they do not vary from run to run; then time
    gains: tuple[Change, ...]
    moved: tuple[Change, ...] = field(default=(), kw_only=True)  # changes that may only be work that went elsewhere
    unchanged: tuple[Change, ...] = field(default=(), kw_only=True)  # times whose change lies inside the noise
    noise: float | None = field(default=None, kw_only=True)  # the wall time's relative spread; None without repeats
    functions: tuple[FunctionChange, ...] | None = field(default=None, kw_only=True)  # None without samples
    rows: tuple[Row, ...]  # the largest change of time first
    warnings: tuple[Notice, ...]
    groups: tuple[Partners, ...] = field(repr=False, metadata={"json": False})

    def above(self, percent: float) -> list[Change]:
        """The losses that `--fail-above` fails on."""
        return [loss for loss in self.losses if loss.growth is not None and 100 * loss.growth > percent]

    def unclear(self, percent: float) -> list[Change]:
        """The times that lie inside the noise, and yet may have grown by more. The likeliest come first."""
        found = [change for change in self.unchanged if 100 * (change.high or 0) > percent]
        return sorted(found, key=lambda change: change.before - change.after)


def compare(before: Recording | Sequence[Recording], after: Recording | Sequence[Recording]) -> Diff:
    old, new = Repeats(before), Repeats(after)
    caveats = {
        label: [*side.notices(), *list_caveats(side.latest)] for label, side in (("before", old), ("after", new))
    }
    sides, judge = (_side(old, caveats["before"]), _side(new, caveats["after"])), Judge(old, new)
    pairs = pair((old.latest, new.latest), (old.constructs, new.constructs))
    wholes, groups = (sorted(each, key=lambda both: -abs(growth_ns(both))) for each in (pairs, by_callers(pairs)))
    hidden = any(map(_hides_transfers, caveats.values()))
    times, moved = find_time_changes(groups, old.summed_ns, new.summed_ns, judge)
    times += wall_change(sides[0].wall_ns, sides[1].wall_ns, judge.wall)
    changes = [*([] if hidden else find_byte_changes(groups)), *(change for change in times if not change.is_noise)]
    fault = sides[1].fault_beside(sides[0])
    members = (rows for partners in wholes for rows in pair_members(*partners))
    return Diff(
        *sides,
        losses=tuple(change for change in changes if change.after > change.before),
        gains=tuple(change for change in changes if change.after < change.before and not fault),
        moved=tuple(moved),
        unchanged=tuple(change for change in times if change.is_noise),
        noise=judge.noise,
        functions=find_function_changes(old, new, judge),
        rows=tuple(Row(lead.kind, lead.function, *rows) for rows in members if (lead := rows[1] or rows[0])),
        warnings=(*_unlike(*sides, groups), *_labelled(caveats), *judge.notices(), *why_no_functions(old, new)),
        groups=tuple(groups),
    )


def _hides_transfers(caveats: Sequence[Notice]) -> bool:
    return any(notice.code == "not_observable" and "transfers" in notice.message for notice in caveats)


def _side(repeats: Repeats, caveats: Sequence[Notice]) -> Side:
    processes, constructs = repeats.latest.processes, repeats.constructs
    offloads = any(row.kind in ("kernel", "upload", "download") for row in constructs)

    def moved(kind: str) -> int | None:
        seen = offloads and not _hides_transfers(caveats)
        return sum(row.bytes or 0 for row in constructs if row.kind == kind) if seen else None

    return Side(
        run=repeats.latest.number,
        command=tuple(processes[0].command) if processes else (),
        complete=all(process.complete for process in processes),
        processes=len(processes),
        threads=max((process.thread_count for process in processes), default=0),
        wall_ns=typical(repeats.walls_ns),
        launches=sum(row.count for row in constructs if row.kind == "kernel") or None,
        upload_bytes=moved("upload"),
        download_bytes=moved("download"),
        runs=tuple(run.number for run in repeats.runs),
        walls_ns=tuple(repeats.walls_ns),
        exit_statuses=tuple(sorted({each.exit_status for run in repeats.runs for each in run.processes} - {0})),
        built_ns=repeats.latest.built_ns,
    )


def _unlike(before: Side, after: Side, groups: Sequence[Partners]) -> Iterator[Notice]:
    if before.exit_statuses != after.exit_statuses:
        old, new = (", ".join(map(str, side.exit_statuses)) or "0" for side in (before, after))
        yield Notice("exit_status", f"the exit status was {old} before and {new} after, so one may have done less")
    if before.processes != after.processes:
        counts = f"{before.processes:,} and {after.processes:,} processes"
        yield Notice("unlike_runs", f"the runs have {counts}, and a construct's figures are sums over them")
    if groups and not any(old and new for old, new in groups):
        yield Notice("no_partners", "no construct has a partner: no function runs like constructs in both runs")
    if any(group and not group.lead.line and group.lead.address for partners in groups for group in partners):
        yield Notice("no_lines", "some constructs have no line, and are matched in the order of their code")


def _labelled(caveats: dict[str, list[Notice]]) -> Iterator[Notice]:
    shared = [notice for notice in caveats["before"] if notice in caveats["after"]]
    for label, notices in (*caveats.items(), ("both runs", shared)):
        for notice in notices:
            if notices is shared or notice not in shared:
                yield Notice(notice.code, f"{label}: {notice.message}")

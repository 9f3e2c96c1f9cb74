"""What a reader must know to trust the findings."""

from collections.abc import Iterator, Sequence

from dualprof.analyses.advice.outline import Outline
from dualprof.analyses.advice.ranks.uneven import is_uneven
from dualprof.analyses.advice.wording import place
from dualprof.analyses.caveats import GPU_TIMES_HINT
from dualprof.analyses.mpi import Communication
from dualprof.analyses.ranks import Rank, compare_ranks
from dualprof.model import TRANSFER_KINDS, Kind, Notice, Recording
from dualprof.units import duration, percent

_NOTABLE_SHARE = 0.03
_NOTABLE_NS = 10_000_000


def list_notes(
    recording: Recording, outlines: Sequence[Outline], merged: Sequence[Rank], communication: Communication | None
) -> Iterator[Notice]:
    processes = [own.process for own in outlines]
    recorded = [own for own in outlines if own.has_timeline or own.process.totals]
    if partial := [own for own in recorded if own.until_ns is not None]:
        yield _basis(min(partial, key=_seen_share), recording.suggest("advise"))
    unhashed = [process for process in processes if process.facts.get("hash") != "1"]
    if any(site.kind in TRANSFER_KINDS for process in unhashed for site in process.sites.values()):
        yield Notice(
            "not_hashed",
            "duplicate transfers and round trips were not checked: record with `run --hash` or DUALPROF_HASH=1",
        )
    team = max((own.team for own in outlines), default=0)
    kinds = {site.kind for process in processes for site in process.sites.values()}
    if not team and kinds and kinds.isdisjoint((Kind.COMPUTE, Kind.KERNEL, Kind.MPI)):
        yield Notice(
            "one_thread",
            "no parallel region or kernel ran, so all the work is on one thread; a worksharing loop or a task shares "
            "work only inside a parallel region",
        )
    elif team == 1:
        yield Notice(
            "one_thread",
            "every region had one thread, so imbalance, contention, serial time and task chains cannot show; "
            "run with OMP_NUM_THREADS above 1",
        )
    delays = [(own.delay_ns, own.process.duration_ns) for own in outlines if own.threads == own.team]
    delay_ns, wall_ns = max(delays, default=(0, 0))
    if delay_ns > max(_NOTABLE_SHARE * wall_ns, _NOTABLE_NS):
        yield Notice(
            "late_threads",
            f"threads lost {duration(delay_ns)} ({percent(delay_ns / max(wall_ns, 1))}) by "
            "starting or leaving barriers late, which no line of the program causes. They were probably waiting for "
            "a core, which also inflates the findings: check what else runs on the node, and OMP_PROC_BIND",
        )
    yield from _unseen_work(outlines)
    graph = communication.graph if communication else None
    if graph and not graph.is_whole:
        yield Notice(
            "extrapolated",
            f"the findings about MPI rest on the first {percent(1 / graph.scale)} of the run, scaled up by its length",
        )
    if (ranks := compare_ranks(merged)) and (team > 1 or not graph):
        if not graph and is_uneven(ranks, processes):
            yield Notice(
                "rank_imbalance",
                f"rank {ranks.slowest} has the most work. No MPI call shows who waits for it, so the saving of "
                "`rank_imbalance` is an upper bound, and the efficiencies concern only the threads within each rank",
            )
        yield Notice(
            "ranks",
            "ranks wait for each other, so a saving is what the most loaded rank gains; --rank shows one rank's own",
        )


def _unseen_work(outlines: Sequence[Outline]) -> Iterator[Notice]:
    doubts = [(own.doubt, own.process) for own in outlines if own.doubt]
    for cost, process in sorted(doubts, key=lambda pair: -pair[0].fused_ns)[:1]:
        if cost.fused_ns > _NOTABLE_SHARE * process.duration_ns:
            yield Notice(
                "unseen_work",
                f"the construct {place(process.site(cost.site).location)} takes {duration(cost.fused_ns / cost.count)} "
                "more than its kernel each time. It may be waiting for work that is not timed here, such as a "
                f"library's, so no saving is promised; {GPU_TIMES_HINT}",
            )


def _seen_share(own: Outline) -> float:
    process = own.process
    return max((own.until_ns or 0) - process.start_ns, 0) / max(process.duration_ns, 1)


def _basis(own: Outline, advise: str) -> Notice:
    if not own.has_timeline:
        return Notice(
            "extrapolated",
            "there is no timeline, so the findings rest on each construct's totals alone: they are rough, and task "
            "chains and needless transfers cannot show",
        )
    share = _seen_share(own)
    seen = f"the first {duration(share * own.process.duration_ns)} of the timeline ({percent(share)} of the run)"
    more = f"{advise} reads all of it" if own.limited else "DUALPROF_MAX_SIZE lengthens it"
    return Notice("extrapolated", f"the findings rest on {seen}, scaled up by the whole run's exact totals; {more}")

"""From the delays in the graph of a job to what a finding says of them."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from dualprof.analyses.advice.evidence import mpi_call_cost_ns
from dualprof.analyses.mpi import communication_of
from dualprof.analyses.mpi.culprits import Culprit, find_culprits
from dualprof.analyses.mpi.delays import Delay, Trial
from dualprof.analyses.mpi.replay import Graph
from dualprof.model import Column, Process, Site
from dualprof.passes import Results

_MOST_DELAYS = 24


@frozen
class Facts:
    kind: str
    saving_ns: int
    count: int
    process: int  # the index of the one that was late most
    site: int  # of its late call
    rank: int
    rank_share: float  # of all the late work
    work_ns: float  # before a late call, on average
    usual_ns: float | None  # the same where it was not late; None if no other rank runs that code
    after: Site  # the calls around that work
    before: Site
    culprit: Culprit | None
    waiting: Site | None  # the call that waited most
    waited_ns: int
    message_bytes: float


def facts_of(processes: Sequence[Process], results: Results) -> list[Facts]:
    if Facts not in results.derived:
        communication = communication_of(processes, results)
        results.derived[Facts] = _find(communication.graph) if communication and communication.graph else []
    found: list[Facts] = results.derived[Facts]
    return found


def _find(graph: Graph) -> list[Facts]:
    job = graph.matched.job
    costs = [mpi_call_cost_ns(job.process_of(member)) for member in range(len(job.members))]
    trial = Trial(graph, float(np.median(costs)))
    delays = sorted(trial.delays(), key=lambda delay: -delay.saving_ns)[:_MOST_DELAYS]
    culprits = find_culprits(graph, delays)
    return [_describe(graph, trial.place, *each) for each in zip(delays, culprits, strict=True)]


def _describe(graph: Graph, place: Column, delay: Delay, culprit: Culprit | None) -> Facts:
    job, work = graph.matched.job, delay.work if len(delay.work) else delay.calls

    def commonest(nodes: Column, weights: Column | None = None) -> int:
        """A node of the place that weighs most."""
        return int(nodes[np.argmax(place[nodes] == np.argmax(np.bincount(place[nodes], weights)))])

    by_member = np.bincount(graph.member[work], graph.gap[work] + 1)
    member = int(np.argmax(by_member))
    own_work = work[graph.member[work] == member]
    call, gap = commonest(delay.calls[graph.member[delay.calls] == member]), commonest(own_work, graph.gap[own_work])
    is_shared = (graph.member[delay.usual] != member).any() or len(np.unique(graph.member[work])) > 1
    waiting = commonest(delay.waiting, delay.waited) if len(delay.waiting) else None
    waited_ns = 0 if waiting is None else delay.waited[place[delay.waiting] == place[waiting]].sum()
    return Facts(
        kind=delay.kind,
        saving_ns=round(delay.saving_ns * graph.scale),
        count=round(len(delay.calls) * graph.scale),
        process=job.members[member].index,
        site=int(job.calls.site[graph.calls[call]]),
        rank=job.members[member].rank,
        rank_share=float(by_member[member] / by_member.sum()),
        work_ns=float(graph.gap[work].mean()),
        usual_ns=float(graph.gap[delay.usual].mean()) if is_shared and len(delay.usual) else None,
        after=graph.site_of(commonest(own_work - 1, graph.gap[own_work])),
        before=graph.site_of(gap),
        culprit=culprit,
        waiting=None if waiting is None else graph.site_of(waiting),
        waited_ns=round(waited_ns * graph.scale),
        message_bytes=delay.message_bytes,
    )

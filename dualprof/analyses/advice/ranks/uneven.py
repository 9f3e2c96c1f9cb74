"""Unequal work among ranks whose MPI calls are not known, so that only their regions can be compared."""

from collections import Counter
from collections.abc import Iterable, Sequence

from attrs import frozen

from dualprof.analyses.advice.cause import Cause
from dualprof.analyses.advice.survey import Survey
from dualprof.analyses.advice.wording import Case
from dualprof.analyses.mpi import communication_of
from dualprof.analyses.ranks import ACTIVE, Ranks, compare_ranks, merge_ranks
from dualprof.model import Kind, Location, Process
from dualprof.passes import Results
from dualprof.units import duration

_NOTABLE_SHARE = 0.03
_NOTABLE_NS = 10_000_000


def is_uneven(ranks: Ranks, processes: Sequence[Process]) -> bool:
    least_ns = max(_NOTABLE_SHARE * max(process.end_ns for process in processes), _NOTABLE_NS)
    return ranks.slowest_by == ACTIVE.name and ranks.active.excess_ns >= least_ns


@frozen(kw_only=True)
class UnevenRanks(Cause):
    kind = "rank_imbalance"
    load = "job"
    ranks: Ranks

    @classmethod
    def find_in_run(cls, processes: Sequence[Process], results: Results) -> Iterable[tuple[int, "UnevenRanks"]]:
        if len(processes) < 2 or ((communication := communication_of(processes, results)) and communication.graph):
            return
        ranks = compare_ranks(merge_ranks(processes, results.summed(Survey).splits))
        if not ranks or not is_uneven(ranks, processes):
            return
        excesses: Counter[Location] = Counter()
        slowest: dict[Location, tuple[int, int]] = {}
        for index, process in enumerate(processes):
            for number, totals in process.totals.items():
                if (site := process.site(number)).kind in (Kind.PARALLEL, Kind.TEAMS, Kind.COMPUTE):
                    excesses[site.location] += totals.wall_ns * (ranks.count * (process.rank == ranks.slowest) - 1)
                    if process.rank == ranks.slowest:
                        slowest[site.location] = index, number
        if slowest:
            index, number = slowest[max(slowest, key=excesses.__getitem__)]
            count = processes[index].totals[number].count
            yield index, cls(site=number, count=count, saving_ns=ranks.active.excess_ns, ranks=ranks)

    def describe(self, case: Case) -> tuple[str, str]:
        active = self.ranks.active
        message = (
            f"Ranks have unequal work: rank {self.ranks.slowest} spends {duration(active.max_ns)} in regions and on "
            f"devices, and the average rank {duration(active.mean_ns)}. The difference is mostly here."
        )
        return message, (
            "Give that rank less of this work: divide it by measured cost, and not by the number of items. "
            "If the shares are equal already, look at that rank's node and binding. Results change slightly, "
            "since floating-point sums are reordered."
        )

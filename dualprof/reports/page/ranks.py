"""Each rank's time, and who sends how much to whom."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from attrs import frozen

from dualprof.analyses.breakdown import waiting_in_regions
from dualprof.analyses.mpi.figures import RankTime, traffic_table
from dualprof.analyses.summary import Summary
from dualprof.model import Process
from dualprof.model.mpi import mpi_time
from dualprof.reports.page.document import MOST_ROWS

_MOST_GROUPS = 48


@frozen
class RankRow:
    """Its processes add up."""

    number: int
    host: str
    complete: bool
    parts: Counter[str]  # of its wall time, by their colours
    calls: list[RankTime]

    @property
    def wall_ns(self) -> int:
        return self.parts.total()

    @property
    def own_ns(self) -> int:
        return self.wall_ns - self.parts["mpi"] - self.parts["startup"]


def _parts(process: Process, summary: Summary, index: int) -> dict[str, int]:
    split = summary.processes[index].breakdown
    waiting_ns = waiting_in_regions(process, split)
    calls_ns = min(mpi_time(process).outside_regions_ns, split.waiting_ns - waiting_ns)
    own = {"work": split.work_ns, "device": split.device_ns, "serial": split.serial_ns, "waiting": waiting_ns}
    rest = {"startup": split.waiting_ns - waiting_ns - calls_ns, "paused": split.paused_ns + split.unobserved_ns}
    return {**own, "mpi": calls_ns, **rest}


def list_ranks(processes: Sequence[Process], summary: Summary) -> list[RankRow]:
    """By number. Of too many, the slowest and the others that have the most and the least to do."""
    if not summary.ranks:
        return []
    members, calls = defaultdict(list), defaultdict(list)
    for index, process in enumerate(processes):
        if process.rank is not None:
            members[process.rank].append(index)
    for time in summary.mpi.ranks if summary.mpi else ():
        calls[time.rank].append(time)
    rows = []
    for number, own in members.items():
        parts: Counter[str] = Counter()
        for index in own:
            parts.update(_parts(processes[index], summary, index))
        is_complete = all(processes[index].complete for index in own)
        rows.append(RankRow(number, processes[own[0]].host, is_complete, parts, calls[number]))
    slowest = summary.ranks.slowest
    rows.sort(key=lambda row: (row.number == slowest, row.own_ns))
    del rows[MOST_ROWS // 2 : -MOST_ROWS // 2]
    return sorted(rows, key=lambda row: row.number)


@frozen
class TrafficMap:
    names: list[str]  # of ranks, or of groups of neighbours
    cells: list[list[list[int]]]  # by sender and receiver, the messages and the bytes
    most_bytes: int


def traffic_map(processes: Sequence[Process], summary: Summary) -> TrafficMap | None:
    if not summary.mpi or not summary.mpi.messages:
        return None
    table = traffic_table(processes)
    size = max(summary.mpi.size, int(max(table.sender.max(), table.receiver.max())) + 1)
    together = -(-size // _MOST_GROUPS)
    ends = [(first, min(first + together, size) - 1) for first in range(0, size, together)]
    sums = np.zeros((len(ends), len(ends), 2), np.int64)
    np.add.at(sums, (table.sender // together, table.receiver // together), np.stack([table.messages, table.bytes], 1))
    names = [str(first) if first == last else f"{first}-{last}" for first, last in ends]
    return TrafficMap(names, sums.tolist(), int(sums[..., 1].max()))

"""What holds the job up. Each repair is tried on the graph, on top of those before, so no second is charged twice."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from attrs import evolve, frozen

from dualprof.analyses.mpi.bursts import SHORT_GAP_NS, find_surplus
from dualprof.analyses.mpi.replay import Graph, Model, Outcome
from dualprof.analyses.mpi.waits import Reason
from dualprof.model import Column, Mask
from dualprof.model.rows import mixed, starts_of_runs

_LEAST_SHARE = 0.002  # of the run; smaller parts of a gain are not told apart
_LEAST_UNEVENNESS = 0.05  # of the code's own time; less is how cores and their caches differ
_MOST_TRIES = 4
_USUAL_SHARE = 0.995  # of the gaps in a series; a longer one is taken for a disturbance
_NEAR_TIE = 0.8


@frozen(eq=False)
class Delay:
    """Its columns are nodes of the graph. A node stands for its call, and for the gap of work before that."""

    kind: Literal["rank_imbalance", "late_sender", "late_receiver", "small_messages"]
    saving_ns: float  # within the graph's stretch
    calls: Column  # that came late, or that were too many
    work: Column  # the gaps that made them late
    usual: Column  # the gaps of the same code that did not
    waiting: Column  # the calls that waited for them, and for how long
    waited: Column
    message_bytes: float = 0


class Trial:
    def __init__(self, graph: Graph, recording_ns: float) -> None:
        """`recording_ns` is what recording a call costs."""
        self._graph, self._recording_ns = graph, recording_ns
        self._model = graph.as_recorded()
        self._outcome = graph.run(self._model)
        self._least_ns = _LEAST_SHARE * (self._outcome.end_ns - int(graph.end.min()))
        self.place, self._runs = _places(graph)
        self._lead = _longest_gaps(graph)
        self._lengths = graph.lengths()

    def delays(self) -> list[Delay]:
        small = list(self._combine_messages())
        uneven, recorded = self._model, self._outcome
        balanced = self._balanced_gaps()
        gain = self._try(evolve(uneven, gap=balanced), keeps=True)
        excess = _shares(gain, self._by_place(recorded.gaps, uneven.gap - balanced))
        late = [*self._reorder(Reason.SENDER), *self._reorder(Reason.RECEIVER)]
        # What is left on the critical path is work that some ranks have and others do not.
        ranks = int(self._graph.is_first.sum())
        left = self._by_place(self._outcome.gaps, balanced) - self._by_place(slice(None), balanced) / ranks
        return [*small, *late, *self._imbalances(excess + _shares(left.sum() + min(gain, 0), left), recorded)]

    def _try(self, model: Model, *, keeps: bool = False) -> int:
        outcome = self._graph.run(model)
        gain = self._outcome.end_ns - outcome.end_ns
        if keeps or gain >= self._least_ns:
            self._model, self._outcome = model, outcome
        return gain

    def _by_place(self, nodes: Column | slice, amounts: Column) -> Column:
        return np.bincount(self.place[nodes], amounts[nodes], int(self.place.max()) + 1).astype(float)

    def _combine_messages(self) -> Iterator[Delay]:
        surplus, model = find_surplus(self._graph, self.place), self._model
        if not len(surplus.calls):
            return
        cost = np.where(
            surplus.share > 0, np.minimum(model.cost * (1 - surplus.share) + surplus.copying, model.cost), model.cost
        )
        gap = model.gap - surplus.share * np.minimum(model.gap, self._recording_ns / 2)
        own_ns = surplus.share[self._outcome.calls].sum() * self._recording_ns
        gain = self._try(evolve(model, gap=gap.astype(np.int64), cost=cost.astype(np.int64)))
        touched = np.flatnonzero(surplus.share)
        if self._model is not model:
            gap = self._model.gap.copy()
            gap[touched] = np.minimum(gap[touched], np.quantile(gap[touched], _USUAL_SHARE))
            self._try(evolve(self._model, gap=gap), keeps=True)
        weights = np.bincount(surplus.owner[touched], (model.cost - cost)[touched])
        savings, none = _shares(gain - own_ns, weights), surplus.calls[:0]
        for place in np.flatnonzero(savings >= self._least_ns).tolist():
            own = self.place[surplus.calls] == place
            size = float(surplus.bytes[own].mean())
            yield Delay("small_messages", savings[place], surplus.calls[own], none, none, none, none, size)

    def _balanced_gaps(self) -> Column:
        """The nth gap between two calls gets its mean over the ranks that make those calls equally often."""
        graph, place = self._graph, self.place
        code = mixed(np.roll(place, 1), place, self._runs, graph.is_first)
        order = np.argsort(code, kind="stable")
        steps, turn = np.arange(len(order)), np.empty(len(order), np.int64)
        turn[order] = steps - np.maximum.accumulate(steps * starts_of_runs(code[order], graph.member[order]))
        group = np.unique(mixed(code, turn), return_inverse=True)[1]
        means: Column = (np.bincount(group, self._model.gap) / np.bincount(group)).astype(np.int64)[group]
        return means

    def _reorder(self, reason: Reason) -> Iterator[Delay]:
        """Sends go before the work that they follow; or sends no longer wait for a receiver that works."""
        graph, waits = self._graph, self._graph.waits
        lead = self._lead[waits.source]
        is_open = (waits.reason != Reason.COLLECTIVE) & (graph.gap[lead] >= SHORT_GAP_NS) | (waits.reason == reason)
        is_open &= (waits.reason == reason) | (reason == Reason.SENDER)
        for _ in range(_MOST_TRIES):
            path = self._outcome.waits[is_open[self._outcome.waits] & (waits.reason[self._outcome.waits] == reason)]
            if not len(path):
                return
            hidden = self._lengths[path] if reason == Reason.RECEIVER else self._model.gap[lead[path]]
            weights = np.bincount(self.place[lead[path]], hidden)
            if weights.max() < self._least_ns:
                return
            # Where two ranks take turns, either could send earlier, and the one that begins is named.
            place = next(each for each in self.place[lead[path]] if weights[each] >= _NEAR_TIE * weights.max())
            chosen = is_open & (self.place[lead] == place)
            is_open &= ~chosen
            change = "is_hoisted" if reason == Reason.SENDER else "is_dropped"
            gain = self._try(evolve(self._model, **{change: getattr(self._model, change) | chosen}))
            late = chosen & (waits.reason == reason) & (self._lengths > 0)
            if gain >= self._least_ns and late.any():
                kind: Literal["late_sender", "late_receiver"] = "late_receiver" if reason else "late_sender"
                work = np.unique(lead[late])
                yield Delay(kind, gain, np.unique(waits.source[late]), work, work[:0], *self._waiting(late))

    def _imbalances(self, savings: Column, recorded: Outcome) -> Iterator[Delay]:
        graph, is_late = self._graph, np.zeros(len(self.place), bool)
        is_late[recorded.gaps] = is_late[
            self._outcome.gaps[~np.isin(self.place[self._outcome.gaps], self.place[recorded.gaps])]
        ] = True
        own_ns = self._by_place(np.flatnonzero(is_late), graph.gap)
        for place in np.flatnonzero(savings >= np.maximum(_LEAST_UNEVENNESS * own_ns, self._least_ns)).tolist():
            is_here = (self.place == place) & ~graph.is_first
            # A call in a loop has short gaps between its turns, beside the long one before the first.
            is_here &= graph.gap >= min(SHORT_GAP_NS, int(graph.gap[is_here & is_late].max(initial=0)) // 100)
            work, usual = np.flatnonzero(is_here & is_late), np.flatnonzero(is_here & ~is_late)
            if len(work):
                caused = self._waiting(self.place[self._lead[graph.waits.source]] == place)
                yield Delay("rank_imbalance", savings[place], work, work, usual, *caused)

    def _waiting(self, waits: Mask) -> tuple[Column, Column]:
        longest = np.zeros(len(self.place), np.int64)
        np.maximum.at(longest, self._graph.waits.target[waits], self._lengths[waits])
        return np.flatnonzero(longest), longest[longest > 0]


def _shares(gain: float, weights: Column) -> Column:
    weights = np.maximum(weights, 0)
    shares: Column = weights * (max(gain, 0) / max(weights.sum(), 1))
    return shares


def _places(graph: Graph) -> tuple[Column, Column]:
    """Numbers the nodes' sites alike on all ranks. Also gives how often its rank made that call in the whole run."""
    job, places, runs = graph.matched.job, [], []
    numbers: dict[object, int] = {}
    bounds = np.searchsorted(graph.member, np.arange(len(job.members) + 1))
    for member in range(len(job.members)):
        process = job.process_of(member)
        sites, which = np.unique(job.calls.site[graph.calls[bounds[member] : bounds[member + 1]]], return_inverse=True)
        described = ((process.site(site).name, process.site(site).location) for site in sites.tolist())
        own = np.array([numbers.setdefault(each, len(numbers)) for each in described], np.int32)
        counts = [process.totals[site].count if site in process.totals else 0 for site in sites.tolist()]
        places.append(own[which])
        runs.append(np.bincount(own, counts).astype(np.int64)[places[-1]] if len(own) else places[-1])
    return np.concatenate(places), np.concatenate(runs)


def _longest_gaps(graph: Graph) -> Column:
    """For each node, the one with the longest gap since its rank last got data."""
    begins = np.roll(graph.is_input, 1) | graph.is_first
    size = np.searchsorted(np.sort(graph.gap), graph.gap)
    key = np.cumsum(begins) * len(size) + size
    return np.maximum.accumulate(np.arange(len(size), dtype=np.int32) * (key == np.maximum.accumulate(key)))

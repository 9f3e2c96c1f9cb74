"""The passes that set a process's samples against its timeline. They need no names, so they run on any worker."""

from pathlib import Path

import numpy as np
from attrs import frozen

from dualprof.correlate import Window
from dualprof.correlate.blame import Company, find_company
from dualprof.correlate.paths import sites_of
from dualprof.model import DEVICE_KINDS, NONE, Column, Kind, Process
from dualprof.model.rows import mixed
from dualprof.model.samples import Samples
from dualprof.passes import Pass
from dualprof.store.database import connect
from dualprof.store.frames import read_tree
from dualprof.store.samples import read_samples

LANDMARKS = (Kind.PARALLEL, Kind.TEAMS, Kind.COMPUTE, Kind.DATA, *DEVICE_KINDS)
"""Serial time is what lies between these."""
_MAX_MOMENTS_A_SLEEP = 64
_KEYS = ("frame", "scope", "kind", "flags", "previous_site", "next_site")


@frozen(eq=False)
class Weighed(Samples):
    idle: Column  # the other threads' waiting that it caused
    wall: Column  # what it added to the wall time: its own time, over the threads that worked beside it
    # In serial time, the constructs around it; 0 is the start or the end. Otherwise NONE, as past the timeline.
    previous_site: Column
    next_site: Column

    def in_wall_time(self, amount: Column) -> Column:
        """For a part of each one's CPU time or sleep."""
        return np.asarray(amount * self.wall.astype(float) / np.maximum(self.cpu + self.asleep, 1))


@frozen
class Weights:
    columns: dict[str, list[int]]  # of Weighed
    damaged: int
    is_estimated: bool  # the timeline did not reach all samples


class _Scales:
    def __init__(self, process: Process, max_events: int | None = None, stretch: tuple[int, int] | None = None) -> None:
        self._process, self._max_events = process, max_events
        samples, self._damaged = read_samples(process)
        self._samples = samples[(samples.time >= stretch[0]) & (samples.time <= stretch[1])] if stretch else samples
        self._sample, self._time, self._weight = _moments(self._samples, process)
        self._companies: list[Company] = []
        self._reached = 0
        self._sites: list[Column] = [np.zeros(1, np.int64)]
        self._landmarks: list[Column] = []  # for each moment, how many began before it; NONE within one
        self._landmark_count = 0
        self._leaders: set[int] = set()
        self._team = 1
        self.is_done = not len(self._samples)

    def add(self, window: Window) -> None:
        end_ns = self._process.timeline_end_ns
        self.is_done = (end_ns is not None and end_ns <= window.end_ns) or (
            window.events_read >= (self._max_events or np.inf) and window.end_ns < self._process.end_ns
        )
        first, self._reached = self._reached, int(np.searchsorted(self._time, window.end_ns + window.is_last))
        time, teams = self._time[first : self._reached], window.regions[window.regions.is_team]
        self._team = max(self._team, round(float((teams.size / teams.weight).max(initial=0))))
        spans = window.with_open(LANDMARKS)
        spans = spans[spans.region == NONE]
        spans = spans[np.argsort(spans.start, kind="stable")]
        self._leaders.update(np.flatnonzero(np.bincount(spans.thread)).tolist())
        begun, known = np.searchsorted(spans.start, time, side="right"), np.searchsorted(spans.start, window.start_ns)
        is_between = np.maximum.accumulate(np.append(0, spans.end))[begun] <= time
        self._landmarks.append(np.where(is_between, self._landmark_count + begun - known, NONE))
        self._sites.append(spans.site[known:])
        self._landmark_count += len(spans) - int(known)
        if len(time):
            self._companies.append(find_company(window, self._samples.thread[self._sample[first:][: len(time)]], time))

    @property
    def _is_estimated(self) -> bool:
        return self._reached < len(self._time)

    def _weighed(self) -> Weighed:
        samples, company, seen = self._samples, Company.join(self._companies), self._sample[: self._reached]
        in_team, weight = company.in_team.astype(bool), self._weight[: self._reached]
        serial = self._serial_shares()
        share = np.where(in_team, (company.working > 0) / np.maximum(company.working, 1), serial[seen])
        idle = company.idle + ~in_team * serial[seen] * (self._team - 1)
        known, wall, idle = (np.bincount(seen, weight * each, len(samples)) for each in (1, share, idle))
        if self._is_estimated:
            unseen = np.bincount(self._sample[self._reached :], self._weight[self._reached :], len(samples))
            share, ratio = self._by_scope_alone(serial)
            wall, idle = (
                each + unseen * _like(samples, each, known, rough) for each, rough in ((wall, share), (idle, ratio))
            )
        sites = np.concatenate([*self._sites, [NONE if self._is_estimated else 0]])
        around, before = np.full((2, len(samples)), NONE), np.concatenate([np.zeros(0, np.int64), *self._landmarks])
        is_serial = (before != NONE) & (serial[seen] > 0)
        around[:, seen[is_serial]] = sites[before[is_serial]], sites[before[is_serial] + 1]
        weights = {"idle": idle.astype(np.int64), "wall": wall.astype(np.int64)}
        return Weighed(**samples.columns(), **weights, previous_site=around[0], next_site=around[1])

    def _serial_shares(self) -> Column:
        """Outside teams, the wall clock runs on the threads that start them. Others work in the background."""
        samples = self._samples
        leads = np.isin(samples.thread, list(self._leaders))
        helps = (samples.tid == self._process.pid) & ((samples.cpu > samples.asleep) | (not self._leaders))
        return np.asarray((leads | helps) / max(len(self._leaders), 1))

    def _by_scope_alone(self, serial: Column) -> tuple[Column, Column]:
        """The share of the wall clock and the idle threads, for code that the timeline never shows."""
        process = self._process
        with connect(Path(process.database)) as connection:
            tree = read_tree(connection, process.row)
        team = self._team if self._leaders else max(process.thread_count, 1)
        scopes, which = np.unique(self._samples.scope, return_inverse=True)
        kinds = ({process.site(site).kind for site in sites_of(tree, scope)} for scope in scopes.tolist())
        in_team = np.array([not each.isdisjoint((Kind.PARALLEL, Kind.TEAMS)) for each in kinds], bool)[which]
        return np.where(in_team, 1 / team, serial), ~in_team * serial * (team - 1)


def _like(samples: Samples, amount: Column, weight: Column, rough: Column) -> Column:
    """The amount for each unit of weight, as the timeline showed it at the same address, or else in the same scope."""
    for key in (samples.scope, samples.frame):
        which = np.unique(key, return_inverse=True)[1]
        known = np.bincount(which, weight)[which]
        rough = np.where(known > 0, np.bincount(which, amount)[which] / np.maximum(known, 1), rough)
    return rough


def _moments(samples: Samples, process: Process) -> tuple[Column, Column, Column]:
    """The sample, time and weight of each, in order of time. A long sleep has many, since the others move on."""
    if not len(samples):
        return samples.time, samples.time, samples.time
    # A wait for a core is noticed late, so it is spread out; but only within a construct, since teams crowd each other.
    alike = np.unique(mixed(samples.tid, samples.scope), return_inverse=True)[1]
    slowdown = 1 + np.bincount(alike, samples.preempted) / np.maximum(np.bincount(alike, samples.cpu), 1)
    counts = np.clip(samples.asleep // max(process.sample_period_ns, 1), 1, _MAX_MOMENTS_A_SLEEP)
    sample = np.repeat(np.arange(len(samples)), counts)
    back = (np.cumsum(counts)[sample] - np.arange(len(sample)) - 0.5) * (samples.asleep / counts)[sample]
    # Only a sample that has no CPU time was taken right after its sleep.
    time = np.maximum(samples.time[sample] - (back * (samples.cpu == 0)[sample]).astype(np.int64), process.start_ns)
    order = np.argsort(time, kind="stable")
    return sample[order], time[order], ((samples.cpu * slowdown[alike] + samples.asleep) / counts)[sample[order]]


class WeighEach(_Scales, Pass[Weighed]):
    """Gives every sample, for what selects or draws them by time."""

    def finish(self) -> Weighed:
        return self._weighed() if len(self._samples) else Weighed.empty()


class Weigh(_Scales, Pass[Weights]):
    """Gives their sums, whose size does not grow with the run's length."""

    stored_as = Weights

    def finish(self) -> Weights:
        sums = self._weighed().summed(*_KEYS) if len(self._samples) else Weighed.empty()
        return Weights(
            {name: each.tolist() for name, each in sums.columns().items()}, self._damaged, self._is_estimated
        )

"""Finds each process's causes where its timeline is read."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from attrs import evolve

from dualprof.analyses.advice.cause import Cause, Study
from dualprof.analyses.advice.code.outlook import sum_work
from dualprof.analyses.advice.evidence import evidence_in
from dualprof.analyses.advice.extrapolation import extrapolate
from dualprof.analyses.advice.outline import Outline, outline_of
from dualprof.analyses.advice.search import Found, Search
from dualprof.analyses.binding import usable_cpus
from dualprof.analyses.breakdown import Breakdown, Concurrency, Overlap, split_process
from dualprof.analyses.hotspots import Profile, ProfileSums, Weigh, profiles_of
from dualprof.model import Process
from dualprof.passes import Results, Sums

_MOST_LEADERS = 32


class Survey(Sums):
    replaces = (Search, Weigh, Concurrency)

    def __init__(
        self, processes: Sequence[Process], first: int, results: Results, *, kinds: Sequence[type[Cause]]
    ) -> None:
        profiles, searches = profiles_of(processes, results), results.of(Search)
        studies = list(map(_study, processes, searches, results.of(Concurrency), profiles))
        self.profile, self.work = ProfileSums(profiles), sum_work(profiles)
        self._outlines = list(map(outline_of, studies, searches))
        self.causes = {
            kind: [
                (index, cause)
                for index, study in enumerate(studies, first)
                if len(study.profile.samples) or not kind.needs_samples
                for cause in kind.find(study)
            ]
            for kind in kinds
        }
        losses = Counter[tuple[Hashable, int]]()
        for index, cause in chain(*self.causes.values()):
            site = cause.site_in(processes[index - first])
            for caller in {None, site.caller}:
                losses[(cause.kind, cause.aspect, site.location, caller), index] += cause.saving_ns
        self._weights = dict(enumerate(results.of(Weigh), first))
        self._keep_leaders([_Leader(loss_ns, index, place) for (place, index), loss_ns in losses.items()])

    def merge(self, later: "Survey") -> None:
        self.profile.merge(later.profile)
        self.work.update(later.work)
        self._outlines += later._outlines
        for kind, causes in later.causes.items():
            self.causes[kind] += causes
        self._weights |= later._weights
        self._keep_leaders([*self._leaders, *later._leaders])

    def _keep_leaders(self, candidates: Iterable["_Leader"]) -> None:
        """A finding describes the process that loses most at its place, so only those of the worst keep samples."""
        by_place: dict[Hashable, _Leader] = {}
        for leader in sorted(candidates, key=lambda each: (-each.loss_ns, each.process)):
            by_place.setdefault(leader.place, leader)
        self._leaders = list(by_place.values())[:_MOST_LEADERS]
        self._weights = {leader.process: self._weights[leader.process] for leader in self._leaders}

    @property
    def splits(self) -> list[Breakdown]:
        return [outline.split for outline in self._outlines]

    def outlines(self, processes: Sequence[Process]) -> list[Outline]:
        return [
            evolve(outline, process=process, weights=self._weights.get(index))
            for index, (outline, process) in enumerate(zip(self._outlines, processes, strict=True))
        ]


class _Leader(NamedTuple):
    loss_ns: int
    process: int
    place: Hashable


def _study(process: Process, found: Found, overlap: Overlap, profile: Profile) -> Study:
    team = found.teams.largest
    if not team and found.until_ns is not None and process.active_ns > process.device_ns:
        team = process.thread_count
    split, evidence = split_process(process, overlap), list(evidence_in(found.records))
    threads = min(team, usable_cpus(process))
    study = Study(process, split, evidence, found.until_ns, team, threads, overlap.region_share, profile)
    return study if found.until_ns is None else evolve(study, evidence=extrapolate(study))

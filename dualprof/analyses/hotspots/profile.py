"""A process's weighed samples with their call paths, which all that is said about samples starts from."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from dualprof.analyses.hotspots.weighing import Weigh, Weighed, Weights
from dualprof.correlate.paths import CallPath, CallPaths, Purpose, call_paths, sites_of
from dualprof.model import NONE, Column, Mask, Process
from dualprof.model.samples import Activity
from dualprof.passes import Results
from dualprof.store.samples import read_samples


@frozen(eq=False, slots=False)
class Profile:
    process: Process
    paths: CallPaths
    samples: Weighed  # each one, or their sums, by the pass that was walked
    damaged: int = 0
    is_estimated: bool = False  # the timeline did not reach all samples

    @cached_property
    def activity(self) -> Column:
        return self.paths.activities(self.samples)

    @property
    def is_own(self) -> Mask:
        """Which samples are the program's work: no runtime's, and no waiting."""
        return np.isin(self.activity, (Activity.USER, Activity.IO))

    @property
    def has_counters(self) -> bool:
        return bool(self.process.facts.get("counters"))

    def where(self, rows: Mask) -> "Profile":
        return evolve(self, samples=self.samples[rows])

    def during(self, start_ns: int, end_ns: int) -> "Profile":
        """For the samples of `WeighEach`."""
        return self.where((self.samples.time >= start_ns) & (self.samples.time <= end_ns))

    def is_inside(self, sites: Collection[int]) -> Mask:
        scopes, which = np.unique(self.samples.scope, return_inverse=True)
        around = (sites_of(self.paths.tree, scope) for scope in scopes.tolist())
        return np.array([any(site in sites for site in each) for each in around], bool)[which]

    def has_path(self, is_wanted: Callable[[CallPath], bool]) -> Mask:
        frames, which = np.unique(self.samples.frame, return_inverse=True)
        return np.array([is_wanted(self.paths.of(frame)) for frame in frames.tolist()], bool)[which]

    def is_for(self, *purposes: Purpose) -> Mask:
        return self.has_path(lambda path: path.purpose in purposes)

    def by_path(self, *amounts: Column) -> Iterator[tuple[CallPath, list[int]]]:
        """The sums of these columns, where any is not 0. A path may come more than once."""
        frames, which = np.unique(self.samples.frame, return_inverse=True)
        sums = np.stack([np.bincount(which, each, len(frames)) for each in amounts], axis=1).astype(np.int64)
        some = sums.any(axis=1)
        return zip(map(self.paths.of, frames[some].tolist()), sums[some].tolist(), strict=True)


def profiles_of(processes: Sequence[Process], results: Results) -> list[Profile]:
    """From a walk with `Weigh`."""
    call_paths(processes)  # Ranks share their binaries, so all are named at once.
    return list(map(profile_of, processes, results.of(Weigh)))


def profile_of(process: Process, weights: Weights | None) -> Profile:
    if weights is None:
        return Profile(process, CallPaths({}, {}), Weighed.empty())
    samples = Weighed(**{name: np.array(column, np.int64) for name, column in weights.columns.items()})
    return Profile(process, call_paths([process])[0], samples, weights.damaged, weights.is_estimated)


def plain_profiles(processes: Sequence[Process]) -> Iterator[Profile]:
    """Every sample, with no look at the timeline: so none has `idle` or `wall` time."""
    for process, paths in zip(processes, call_paths(processes), strict=True):
        samples, damaged = read_samples(process)
        zero = np.zeros(len(samples), np.int64)
        weighed = Weighed(**samples.columns(), idle=zero, wall=zero, previous_site=zero + NONE, next_site=zero + NONE)
        yield Profile(process, paths, weighed, damaged)

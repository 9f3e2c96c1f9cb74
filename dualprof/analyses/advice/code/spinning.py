"""Threads that wait for each other in loops of the program's own, which looks like work."""

from collections import Counter, defaultdict
from collections.abc import Hashable

import numpy as np
from attrs import evolve, frozen

from dualprof.analyses.advice.cause import Study
from dualprof.analyses.advice.code.lines import AtLine, is_chance
from dualprof.analyses.advice.evidence import amount
from dualprof.analyses.advice.wording import PARALLEL_RISK, Case
from dualprof.analyses.hotspots import Profile
from dualprof.analyses.hotspots.stretches import by_function, in_words
from dualprof.correlate.paths import CallPath, Purpose
from dualprof.model import MUTEX_KINDS, Mask, Site, among
from dualprof.model.format import SampleFlag
from dualprof.model.samples import Activity, Frame
from dualprof.symbols import Binary
from dualprof.symbols.libraries import Party
from dualprof.symbols.loops import waiting_loops
from dualprof.units import duration

_LEAST_READ_SHARE = 0.005  # of the time, for a line's machine code to be read
_LEAST_UNCHANGED, _LEAST_UNCHANGED_SHARE = 3, 0.25


def find_spinning(profile: Profile) -> Mask:
    """Which samples wait in a loop: by the instruction or call, by the loop's code, or as its registers stand still."""
    samples = profile.samples
    computes = (samples.kernel == 0) & profile.has_path(lambda path: path.party is Party.PROGRAM)
    lines: dict[Frame, Counter[str]] = defaultdict(Counter)
    paths = list(profile.by_path(samples.cpu + samples.asleep, samples.count * computes, samples.unchanged * computes))
    for path, (time_ns, count, unchanged) in paths:
        lines[path.user_frame].update(time_ns=time_ns, count=count, unchanged=unchanged)
    still = {
        line
        for line, own in lines.items()
        if own["unchanged"] >= max(_LEAST_UNCHANGED, _LEAST_UNCHANGED_SHARE * own["count"])
    }
    least_ns = _LEAST_READ_SHARE * int((samples.cpu + samples.asleep).sum())
    wanted: dict[Binary, set[int]] = defaultdict(set)
    for path, _ in paths:
        if path.caller and path.caller.binary and lines[path.user_frame]["time_ns"] > least_ns:
            wanted[path.caller.binary].add(_instruction(path))
    loops = {binary: waiting_loops(binary, offsets) for binary, offsets in wanted.items()}

    def spins(path: CallPath) -> bool:
        in_loop = path.caller and path.caller.binary and _instruction(path) in loops.get(path.caller.binary, ())
        stands_still = path.party is Party.PROGRAM and path.user_frame in still and path.user_frame.line
        return bool(in_loop or stands_still or path.purpose is Purpose.POLL)

    pauses = samples.has(SampleFlag.AFTER_PAUSE) & (profile.activity == Activity.USER)
    is_known = among(samples.kind, MUTEX_KINDS) | (profile.activity == Activity.MPI)
    return np.asarray((pauses | profile.has_path(spins)) & ~is_known)


def _instruction(path: CallPath) -> int:
    """The program's that ran, or the one after its call."""
    return path.caller.offset + (path.party is not Party.PROGRAM) if path.caller else 0


@frozen(kw_only=True)
class Spinning(AtLine):
    kind = "spinning"
    meanwhile: str = ""
    time_ns: int = amount()

    @classmethod
    def find(cls, study: Study) -> list["Spinning"]:
        profile, samples = study.profile, study.profile.samples
        if study.team < 2 or is_chance(samples.cpu.sum(), study.process):
            return []
        spins = find_spinning(profile)
        time = (samples.cpu + samples.asleep) * spins
        if is_chance(time.sum(), study.process):
            return []
        beside = np.isin(samples.scope, samples.scope[spins]) & ~spins & profile.is_own
        meanwhile = in_words(by_function((path, own[0]) for path, own in profile.by_path(samples.cpu * beside)))
        saving = np.minimum(samples.wall * spins, (time + samples.preempted * spins) / study.threads)
        return [evolve(each, meanwhile=meanwhile) for each in cls.by_line(profile, saving_ns=saving, time_ns=time)]

    def shared_fix(self, site: Site) -> Hashable:
        return self.at.function, self.at.file

    def describe(self, case: Case) -> tuple[str, str]:
        meanwhile = f" The work around it is in {self.meanwhile}." if self.meanwhile else ""
        return (
            f"Threads spin here for {duration(self.time_ns)} in all, waiting for another thread to change a variable; "
            f"that counts as work in the other figures.{meanwhile} The saving is that of not having to wait.",
            "Let each thread do the work that needs no other before it waits, or remove the need: with a `reduction`, "
            f"a short {case.directive('ordered')} block, or tasks with `depend`. {PARALLEL_RISK} A lock or a barrier "
            "in place of the loop frees the core, but does not shorten the wait.",
        )

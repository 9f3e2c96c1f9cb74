"""Input and output that the run waits for."""

from collections import Counter, defaultdict
from collections.abc import Hashable

import numpy as np
from attrs import evolve, frozen

from dualprof.analyses.advice.cause import Study
from dualprof.analyses.advice.code.lines import AtLine, is_chance
from dualprof.analyses.advice.evidence import amount
from dualprof.analyses.advice.wording import Case
from dualprof.correlate.paths import Purpose
from dualprof.model import Site
from dualprof.model.samples import Activity
from dualprof.units import duration

_FLUSHES = ("fflush", "fsync", "fdatasync", "msync", "std::endl", "std::ostream::flush", "gfortran_st_flush")
_NOTABLE_STRETCH = 1.25


@frozen(kw_only=True)
class InputOutput(AtLine):
    kind = "io"
    load = "end"
    calls: tuple[str, ...] = ()  # those of its function, the costliest first
    user_ns: int = amount()
    kernel_ns: int = amount()
    asleep_ns: int = amount()

    @classmethod
    def find(cls, study: Study) -> list["InputOutput"]:
        profile = study.profile
        profile = profile.where(
            np.where(profile.activity == Activity.MPI, profile.is_for(Purpose.IO), profile.activity == Activity.IO)
        )
        samples = profile.samples
        calls: dict[str, Counter[str]] = defaultdict(Counter)
        for path, (time_ns,) in profile.by_path(samples.cpu + samples.asleep):
            calls[path.user_frame.function][path.leaf.function] += time_ns
        times = {"user_ns": samples.user, "kernel_ns": samples.kernel, "asleep_ns": samples.asleep}
        return [
            evolve(each, calls=tuple(name for name, ns in own.most_common(3) if ns > own.total() / 10))
            for each in cls.by_line(profile, saving_ns=samples.wall, **times)
            if not is_chance((own := calls[each.at.function or ""]).total(), study.process)
        ]

    def shared_fix(self, site: Site) -> Hashable:
        return self.at.function, self.at.file

    def describe(self, case: Case) -> tuple[str, str]:
        parts = {"formatting and copying": self.user_ns, "in the kernel": self.kernel_ns, "asleep": self.asleep_ns}
        times = ", ".join(f"{duration(ns)} {title}" for title, ns in parts.items() if ns > sum(parts.values()) / 50)
        if any(call.startswith("MPI_File_") for call in self.calls):
            first = "Move all variables in one collective call, keep the file open, and check its striping and hints."
        elif self.user_ns > self.kernel_ns + self.asleep_ns and not set(self.calls[:1]) & set(_FLUSHES):
            binary = 'with `form="unformatted"`' if case.is_fortran else "in binary, with `fwrite` or `fread`"
            first = f"Most of it is the cost of each call and of text: move whole arrays at once, {binary}."
        elif any(call in _FLUSHES for call in self.calls):
            first = "Flush or sync less often: each time waits for the kernel or the disk."
            first += " `std::endl` flushes, and `'\\n'` does not." * any("std::" in call for call in self.calls)
        elif self.kernel_ns > self.asleep_ns:
            first = "Make fewer and larger calls: keep the file open, buffer what is small, and do not flush each line."
        else:
            first = "The file, pipe or socket is slow: use a faster one, such as a node's own disk."
        saving = "The saving is all of that time"
        if self.saving_ns > _NOTABLE_STRETCH * sum(parts.values()):
            saving += ", and that in which it waited for a core; on an idle node it is smaller"
        through = f", through {', '.join(self.calls)}" if self.calls else ""
        return (
            f"The run waits for input or output here{through}: {times}. {saving}.",
            f"{first} Read or write less, or less often, or leave it to a thread of its own while the others go on; "
            "that changes results if they overwrite its data meanwhile.",
        )

"""What a finding's words are made from."""

import re
from collections.abc import Collection

from attrs import evolve, frozen

from dualprof.analyses.advice.source_line import Surroundings
from dualprof.analyses.hotspots import Profile
from dualprof.model import Location, Process, Site, Totals
from dualprof.symbols import is_fortran
from dualprof.symbols.libraries import is_library_code
from dualprof.units import duration

PARALLEL_RISK = "This changes results if the parts depend on each other, and it reorders floating-point sums."


@frozen
class Case:
    """One cause at one place. Its times are those of the process in which it costs most."""

    process: Process
    site: Site
    count: int
    totals: Totals  # of that site
    team: int
    source: str  # the line's directive or else its text, in lower case; empty if it is not known
    around: Surroundings
    names: tuple[str, ...]  # of the variables that it concerns
    profile: Profile  # the process's samples
    sites: Collection[int]
    library: str | None = None  # whose directive it is, if not the user's

    @property
    def label(self) -> str:
        return self.site.label or ""

    @property
    def is_fortran(self) -> bool:
        return is_fortran(self.site.location.file or "", self.site.location.language)

    @property
    def is_openacc(self) -> bool:
        return self.site.model == "openacc"

    def directive(self, openmp: str, openacc: str | None = None) -> str:
        """In the program's model and language. Write it as in C."""
        if openmp == "parallel for" and self.library == "Kokkos":
            return "`Kokkos::parallel_for`"
        model, text = ("acc", openacc) if openacc and self.is_openacc else ("omp", openmp)
        if self.is_fortran:
            return f"`!${model} {' '.join('do' if word == 'for' else word for word in text.split(' '))}`"
        return f"`#pragma {model} {text}`"

    def clause(self, openmp: str, openacc: str) -> str:
        return f"`{openacc if self.is_openacc else openmp}`"

    def arguments_of(self, clause: str) -> set[str]:
        """The words in that clause on the line."""
        return set(re.findall(r"\w+", " ".join(re.findall(rf"\b{clause}\s*\(([^)]*)", self.source))))

    def has(self, word: str) -> bool:
        """Whether the directive has this clause, or this word in its name."""
        return word in re.findall(r"\w+", re.sub(r"\([^()]*\)", " ", self.source))

    @property
    def loops(self) -> tuple[str, ...]:
        """The directives of the loops that it may concern."""
        return (self.source,) if self.has("for") else self.around.loops

    @property
    def has_cyclic_loop(self) -> bool:
        return any(re.search(r"\bstatic\s*,\s*1\s*\)", loop) for loop in self.loops)

    @property
    def has_paired_loops(self) -> bool:
        """Whether a static loop seems to rely on giving each thread the iterations that another gave it."""
        static = [loop for loop in self.around.loops if not re.search(r"\b(dynamic|guided)\s*[,)]", loop)]
        static = [loop for loop in static if "parallel" not in loop.split()]
        if len(static) < 2 or (self.has("for") and self.source not in static):
            return False
        return self.around.uses_own_data or any("nowait" in loop for loop in static[:-1])

    @property
    def schedule_risk(self) -> str:
        if self.around.uses_own_data:
            return (
                "This code uses the thread number or a thread's own data, so check first: another schedule changes "
                "results if they depend on which thread runs an iteration."
            )
        return (
            "Another schedule changes results if the code relies on which thread runs an iteration (the thread "
            "number, or two loops with one partition), and it reorders floating-point reductions."
        )

    def each(self, time_ns: float) -> str:
        return duration(time_ns / max(self.count, 1))

    @property
    def variable(self) -> str:
        """To stand in a clause."""
        return self.names[0] if len(self.names) == 1 else "..."

    @property
    def of_variables(self) -> str:
        more = ", ..." if len(self.names) > 3 else ""
        return f" of {', '.join(self.names[:3])}{more}" if self.names else ""


def library_of(directive: Location) -> str | None:
    """For a construct that its callers stand for."""
    if (directive.function or "").startswith("Kokkos::"):
        return "Kokkos"
    return "other" if not directive.line or is_library_code(directive.file, directive.function) else None


def labelled(location: Location, label: str | None) -> str:
    return f'{location} "{label}"' if label else str(location)


def place(location: Location) -> str:
    if location.file and location.line:
        return f"at {evolve(location, function=None)}"
    return f"in {location.function}" if location.function else f"at {location.address or 'an unknown place'}"


def times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"

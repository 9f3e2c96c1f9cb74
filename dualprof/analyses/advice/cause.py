"""What every kind of finding is made of, and what it has to go by."""

from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from operator import add
from typing import ClassVar, TypeVar

from attrs import evolve, frozen

from dualprof.analyses.advice.evidence import Evidence, amount
from dualprof.analyses.advice.wording import Case
from dualprof.analyses.breakdown import Breakdown
from dualprof.analyses.hotspots import Profile
from dualprof.model import Location, Process, Site
from dualprof.passes import Results, Starter

_E = TypeVar("_E", bound=Evidence)
_C = TypeVar("_C", bound="Cause")


@frozen
class Study:
    """One process."""

    process: Process
    split: Breakdown
    evidence: Sequence[Evidence]  # for the whole run
    until_ns: int | None  # where reading stopped, if that was before the process's end
    team: int  # the most threads that worked in one region, nested teams included; 0 if none was seen
    threads: int  # those of the team that can run at once
    share: float  # of a region's time, what counts: regions that different threads run at once share the wall clock
    profile: Profile  # its samples

    def of(self, kind: type[_E]) -> list[_E]:
        return [each for each in self.evidence if isinstance(each, kind)]

    def in_wall_time(self, causes: Iterable[_C], *, needs_cores: bool = False) -> list[_C]:
        """For causes in regions. With `needs_cores`, idle threads waste nothing while others keep the cores busy."""
        crowding = spread_gain(self.threads) / (spread_gain(self.team) or 1) if needs_cores else 1
        return [evolve(cause, saving_ns=round(cause.saving_ns * self.share * crowding)) for cause in causes]


def spread_gain(threads: int) -> float:
    """The share of one thread's work that spreading it over these saves."""
    return 1 - 1 / max(threads, 1)


@frozen(kw_only=True)
class Cause(Evidence):
    """One kind of finding, at one site of one process. A subclass adds its figures, and has a row in the registry."""

    kind: ClassVar[str]
    passes: ClassVar[tuple[Starter, ...]] = ()
    """Those of its own, whose results `find_in_run` gets."""
    needs_samples: ClassVar[bool] = False
    load: ClassVar[str] = "active"
    """Which ranks hold the job up: those most "active" in regions and on devices, or the last to "end".

    With "job", the saving is the whole job's already.
    """

    saving_ns: int = amount(waiting=True)  # of its process's wall time
    at_caller: bool = False  # it is placed at its site's caller
    from_totals: bool = False  # its saving is what the timeline does not explain; its other amounts are the whole run's

    @classmethod
    def find(cls: type[_C], study: Study) -> Iterable[_C]:
        return study.of(cls)

    @classmethod
    def find_in_run(cls: type[_C], processes: Sequence[Process], results: Results) -> Iterable[tuple[int, _C]]:
        """Each with its process's index. For a kind that needs all ranks, or passes of its own, instead of `find`."""
        return ()

    @classmethod
    def combined(cls: type[_C], causes: Sequence[_C], process: Process) -> _C:
        """Those of one place in one process, the largest first, as one."""
        whole = {cause.site for cause in causes if cause.from_totals}
        parts = (each.scaled(0, waiting=1) if each.site in whole and not each.from_totals else each for each in causes)
        return reduce(add, parts)

    def site_in(self, process: Process) -> Site:
        site = process.site(self.site)
        return evolve(site, location=site.caller.location) if self.at_caller and site.caller else site

    def before(self, process: Process, previous: int) -> Location:
        """Where another site is, in the same terms as its own."""
        site = process.site(previous)
        is_alike = self.at_caller and site.location == process.site(self.site).location
        return site.caller.location if site.caller and is_alike else site.users_location

    def describe(self, case: Case) -> tuple[str, str]:
        """The evidence in words, and the fix."""
        raise NotImplementedError

    @property
    def aspect(self) -> str:
        """What tells apart findings of one kind on one line."""
        return ""

    def shared_fix(self, site: Site) -> Hashable:
        """Places of one kind that give the same, other than None, are one finding."""
        return None

    @property
    def wasted_bytes(self) -> int | None:
        """A finding that has them is listed however little time it saves."""
        return None

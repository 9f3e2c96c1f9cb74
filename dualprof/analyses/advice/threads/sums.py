"""The evidence that several findings about teams share."""

from attrs import frozen

from dualprof.analyses.advice.evidence import Evidence, amount


@frozen(kw_only=True)
class RegionTime(Evidence):
    """The runs of a region."""

    in_regions = True
    time_ns: int = amount()
    wait_ns: int = amount()  # summed over its threads


@frozen(kw_only=True)
class RegionIdle(Evidence):
    """Of an outermost region."""

    in_regions = True
    team_size: int  # 0 if it has teams inside it
    time_ns: int = amount()
    mean_ns: int = amount()
    least_ns: int = amount()  # of any thread


@frozen(kw_only=True)
class PhaseTime(Evidence):
    """The phases that end at one barrier. Its times are means over the team."""

    in_regions = True
    has_tasks: int
    work_ns: int = amount()
    imbalance_ns: int = amount(waiting=True)
    overhead_ns: int = amount()  # of starting and stopping


@frozen(kw_only=True)
class UnseenWait(Evidence):
    """Waiting in a region that only the totals show, and that nothing explains. Its times are means over the team."""

    is_small: bool
    work_ns: int = amount()
    wait_ns: int = amount()

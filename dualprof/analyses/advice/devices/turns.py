"""A GPU's work, as the findings about it see it."""

from attrs import frozen

from dualprof.analyses.advice.evidence import Evidence
from dualprof.model import Column, Operations


@frozen(eq=False)
class Turns:
    """In the order in which they started on the device."""

    work: Operations
    before: Operations  # for each, the work that ended last before it
    idle: Column  # the time between the two, in which the device ran nothing
    host: Column  # the part of that in which no thread was in a device construct or call
    serial: Column  # the part of that outside parallel regions and MPI calls
    awaited: Column  # how much of it ran alone while the host was in a device construct or call


@frozen(kw_only=True)
class OnDevice(Evidence):
    """It recurs as often as its site runs."""


@frozen(kw_only=True)
class Timed(OnDevice):
    """All the operations of a site that the timeline has the device's times for."""

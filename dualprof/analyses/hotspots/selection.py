"""What `--inside` means."""

import os
import re
from collections.abc import Callable, Sequence

from dualprof.analyses.hotspots.profile import Profile
from dualprof.errors import DualprofError
from dualprof.model import Kind, Location, Site
from dualprof.model.samples import Frame

_MOST_SUGGESTED = 5


def select_inside(profiles: Sequence[Profile], wanted: str) -> list[Profile]:
    """The samples in a range or in the constructs of a line; failing that, those under a line or a function."""
    is_here = _matcher(wanted)
    sites = [
        {
            number
            for number, site in profile.process.sites.items()
            if site.name == wanted or is_here(site.location) or is_here(site.users_location)
        }
        for profile in profiles
    ]
    if any(sites):
        return [profile.where(profile.is_inside(own)) for profile, own in zip(profiles, sites, strict=True)]
    functions = _functions_called(wanted, profiles)
    under = [
        profile.has_path(lambda path: any(frame.function in functions or is_here(frame) for frame in path.frames))
        for profile in profiles
    ]
    if not any(rows.any() for rows in under):
        raise DualprofError(f"no construct, range or sampled code is {wanted!r}; {_suggestion(profiles)}")
    return [profile.where(rows) for profile, rows in zip(profiles, under, strict=True)]


def _functions_called(wanted: str, profiles: Sequence[Profile]) -> set[str]:
    """Failing the name as it is shown, those that differ in case, or have a class or module before it."""
    paths = (path for profile in profiles for path, _ in profile.by_path(profile.samples.count))
    names = {frame.function for path in paths for frame in path.frames}
    return names & {wanted} or {name for name in names if f"::{name}".lower().endswith(f"::{wanted.strip()}".lower())}


def _matcher(wanted: str) -> Callable[[Location | Frame], bool]:
    """It takes a place as reports print it, and any tail of the file's path."""
    place = re.fullmatch(r"\s*(.+?):\s*~?([0-9]{1,9})(?:\s.*)?", wanted)
    if not place:
        return lambda at: isinstance(at, Location) and at.address == wanted
    tail, line = re.sub(r"^(\.\./|/)+", "", os.path.normpath(place[1])), int(place[2])
    return lambda at: at.line == line and f"/{at.file}".endswith(f"/{tail}")


def _suggestion(profiles: Sequence[Profile]) -> str:
    totals = [(each.process.site(site), own) for each in profiles for site, own in each.process.totals.items()]
    names = dict.fromkeys(_spelling(site) for site, _ in sorted(totals, key=lambda pair: -pair[1].wall_ns))
    longest = [name for name in names if name][:_MOST_SUGGESTED]
    return f"give FILE:LINE, a range or a function{', such as ' * bool(longest)}{', '.join(longest)}"


def _spelling(site: Site) -> str | None:
    at = site.location
    if site.kind == Kind.RANGE:
        return site.name
    return f"{os.path.basename(at.file)}:{at.line}" if at.file and at.line else at.address

"""The samples as scripts/hotspots/profile.js reads them, and what a reader must know about them."""

from collections.abc import Hashable, Iterator

import numpy as np
from markupsafe import Markup

from dualprof.analyses.hotspots import GROUPINGS
from dualprof.analyses.picture.calls import RARE, Calls
from dualprof.model import Kind, Site, name_of
from dualprof.model.samples import Frame
from dualprof.reports.page.packing import label, pack
from dualprof.reports.page.sources import Sources
from dualprof.units import duration


def _number(numbers: dict[Hashable, int], key: Hashable) -> int:
    return numbers.setdefault(key, len(numbers))


def _site(site: Site, sources: Sources) -> tuple[str, ...]:
    return name_of(Kind, site.kind), label(site.name), sources.place(site.location)


def pack_profile(calls: Calls, sources: Sources) -> Markup:
    functions: dict[Hashable, int] = {}
    sites: dict[Hashable, int] = {}
    names: dict[int, tuple[str, str, bool]] = {}
    frames: dict[Frame, int] = {}
    frame_of_node = [frames.setdefault(frame, len(frames)) for _, frame in calls.nodes]
    lines = []
    for frame in frames:
        function = _number(functions, GROUPINGS["function"](None, frame))
        names.setdefault(function, (label(frame.function), label(frame.module), frame.is_library))
        lines.append((function, sources.place(frame.location) if frame.file and frame.line else ""))
    scopes: dict[frozenset[Site], int] = {}
    scope_of_context = [scopes.setdefault(around, len(scopes)) for _, around in calls.contexts]
    members = [
        [_number(sites, key) for key in sorted(_site(site.as_written(), sources) for site in each)] for each in scopes
    ]
    facts = {"functions": list(names.values()), "lines": lines, "sites": list(sites), "scopes": members}
    return pack(
        {**facts, "step": calls.step_ns},
        parent=np.array([parent for parent, _ in calls.nodes], "<i4"),
        line=np.array(frame_of_node, "<i4"),
        node=np.array([node for node, _ in calls.contexts], "<i4"),
        scope=np.array(scope_of_context, "<i4"),
        cells=np.bincount(calls.cells.context, minlength=len(calls.contexts)).astype("<i4"),
        step=calls.cells.step.astype("<u2"),
        cpu=calls.cells.cpu.astype("<f8"),
        kernel=calls.cells.kernel.astype("<f8"),
        idle=calls.cells.idle.astype("<f8"),
    )


def profile_notes(calls: Calls) -> Iterator[str]:
    if calls.rare_ns:
        yield (
            f"Not every call path fits in a page: {duration(calls.rare_ns)} of CPU time stands under {RARE.function}, "
            "and is missing from its callers and constructs."
        )

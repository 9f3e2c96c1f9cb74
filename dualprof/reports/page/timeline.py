"""The timeline as scripts/timeline/data.js reads it, and what a reader must know about it."""

from collections.abc import Iterator

import numpy as np
from markupsafe import Markup

from dualprof.analyses.picture import Bars, Picture
from dualprof.analyses.summary import Summary
from dualprof.model import NONE, Column, Kind, Site, name_of
from dualprof.reports.page.packing import label, pack
from dualprof.reports.page.sources import Sources
from dualprof.units import duration, plural

_MAX_LABELS = 5000


def _label(site: Site, sources: Sources) -> tuple[str, ...]:
    return name_of(Kind, site.kind), label(site.name), sources.place(site.location), label(str(site.location))


def _labels(picture: Picture, bars: Bars, sources: Sources) -> tuple[list[tuple[str, ...]], Column]:
    """Also gives each bar's index. Past a limit, the sites that take least time keep only their kind."""
    times = np.bincount(bars.site, bars.end - bars.start, len(picture.sites))
    costliest = np.argsort(-times, kind="stable")[:_MAX_LABELS].tolist()
    named = {site: _label(picture.sites[site].as_written(), sources) for site in costliest}
    keys, which = np.unique(bars.site.astype(np.int64) << 8 | bars.kind, return_inverse=True)
    labels: dict[tuple[str, ...], int] = {}
    texts = ((name_of(Kind, key & 0xFF), *named.get(key >> 8, ("",) * 4)) for key in keys.tolist())
    indices = np.array([labels.setdefault(each, len(labels)) for each in texts], np.int64)
    return list(labels), indices[which]


def pack_timeline(picture: Picture, summary: Summary, sources: Sources) -> Markup:
    bars = Bars.join([lane.bars for lane in picture.lanes])
    labels, indices = _labels(picture, bars, sources)
    slowest, arrows = summary.ranks.slowest if summary.ranks else NONE, picture.arrows
    lanes = [
        {
            "group": lane.group,
            "processes": [lane.processes.start, lane.processes.stop],
            "slowest": any(summary.processes[index].rank == slowest for index in lane.processes),
            "name": label(lane.name),
            "detail": label(lane.detail),
            "device": lane.is_device,
            "rows": np.bincount(lane.bars.depth).tolist(),
            "exact": lane.shortest_ns is not None and not lane.omitted.any(),
        }
        for lane in picture.lanes
    ]
    facts = {
        "start": picture.start_ns,
        "end": picture.end_ns,
        "cut": summary.timeline_end_ns if summary.timeline_end_ns < summary.wall_ns else None,
        "bins": picture.bins,
        "ranks": [process.rank for process in summary.processes] if len(arrows) else [],
    }
    # Differences are mostly small or zero, which compresses well.
    return pack(
        {**facts, "lanes": lanes, "labels": labels},
        start=np.diff(bars.start, prepend=0).astype("<f8"),
        length=(bars.end - bars.start).astype("<f8"),
        notOwn=(bars.end - bars.start - bars.own).astype("<f4"),
        bytes=bars.bytes.astype("<f4"),
        label=indices.astype("<u2"),
        state=bars.state.astype("u1"),
        sent=np.diff(arrows.sent, prepend=0).astype("<f8"),
        flight=(arrows.received - arrows.sent).astype("<f8"),
        sender=arrows.sender.astype("<i4"),
        receiver=arrows.receiver.astype("<i4"),
        size=arrows.bytes.astype("<f4"),
        shares=np.array([lane.shares for lane in picture.lanes], "u1"),
        omitted=np.array([lane.omitted for lane in picture.lanes], "u1"),
    )


def timeline_notes(picture: Picture, summary: Summary) -> Iterator[str]:
    if summary.timeline_end_ns < summary.wall_ns:
        yield f"The timeline was cut after {duration(summary.timeline_end_ns)} of {duration(summary.wall_ns)}."
    if picture.is_part:
        stretch = f"{duration(picture.start_ns)} to {duration(picture.end_ns)}"
        yield f"Only {stretch} is drawn here. The other parts of the page are about the whole run."
    step = duration((picture.end_ns - picture.start_ns) / picture.bins)
    if thinned := [lane.shortest_ns or 0 for lane in picture.lanes if lane.omitted.any()]:
        yield (
            f"Not every span fits in a page. Those longer than {duration(max(thinned))} are all drawn, hatching marks "
            f"the others, and the bands show all activity in steps of {step}. "
            "For every span of a stretch, use --start and --end."
        )
    if any(lane.shortest_ns is None for lane in picture.lanes):
        remedy = " For a rank's own threads, use --rank." if summary.ranks else ""
        yield f"There are too many threads to draw their spans. The bands show activity in steps of {step}.{remedy}"
    if len(picture.sites) > _MAX_LABELS:
        yield f"Only the {_MAX_LABELS:,} costliest constructs are named; the others show their kind."
    if picture.messages > len(picture.arrows):
        yield (
            f"Of {plural(picture.messages, 'message')}, only the {len(picture.arrows):,} longest have arrows. "
            "For all of a stretch, use --start and --end."
        )
    if picture.unplaced:
        yield (
            f"The device's lanes leave out {plural(picture.unplaced, 'asynchronous operation')}: "
            "the runtime shows when they were queued, but not when they ran."
        )
    if summary.breakdown.paused_ns:
        yield "Time in which recording was paused is drawn as serial."

"""The timeline as the page's script reads it (trace.js), and what a reader must know about it."""

import base64
import json
import zlib
from collections.abc import Iterator

import numpy as np

from dualprof.analyses.picture import Bars, Picture
from dualprof.analyses.summary import Summary
from dualprof.model import Column, Kind, Site, State, name_of
from dualprof.reports.terminal import printable, shortened
from dualprof.units import duration, plural

_MAX_LABELS = 5000
_LONGEST_LABEL = 120


def _label(site: Site, *, whole: bool) -> tuple[str, ...]:
    texts = (site.name or "", str(site.location)) if whole else ("", "")
    return name_of(Kind, site.kind), *(shortened(printable(text), _LONGEST_LABEL) for text in texts)


def _labels(picture: Picture, bars: Bars) -> tuple[list[tuple[str, ...]], Column]:
    """Also gives each bar's index. Past a limit, the sites that take least time keep only their kind."""
    times = np.bincount(bars.site, bars.end - bars.start, len(picture.sites))
    named = set(np.argsort(-times, kind="stable")[:_MAX_LABELS].tolist())
    labels: dict[tuple[str, ...], int] = {}
    indices = [labels.setdefault(_label(site, whole=i in named), len(labels)) for i, site in enumerate(picture.sites)]
    return list(labels), np.array(indices, np.int64)[bars.site]


def pack(picture: Picture, summary: Summary) -> str:
    """The header's length, the header, and columns from the widest type down, so that each is aligned."""
    bars = Bars.join([lane.bars for lane in picture.lanes])
    labels, indices = _labels(picture, bars)
    lanes = [
        {
            "group": lane.group,
            "name": lane.name,
            "detail": shortened(printable(lane.detail), _LONGEST_LABEL),
            "device": lane.is_device,
            "bars": len(lane.bars),
            "exact": lane.shortest_ns is not None and not lane.omitted.any(),
        }
        for lane in picture.lanes
    ]
    cut_ns = summary.timeline_end_ns if summary.timeline_end_ns < summary.wall_ns else None
    facts = {"start": picture.start_ns, "end": picture.end_ns, "cut": cut_ns, "bins": picture.bins}
    header = json.dumps({**facts, "lanes": lanes, "labels": labels}, ensure_ascii=False).encode()
    header += b" " * (-len(header) % 8)
    columns = [
        np.diff(bars.start, prepend=0).astype("<f8"),
        (bars.end - bars.start).astype("<f8"),
        (bars.wait * (bars.state == State.LOCKED_OUT)).astype("<f4"),
        indices.astype("<u2"),
        np.minimum(bars.depth, 255).astype("u1"),
        bars.state.astype("u1"),
        *(column for lane in picture.lanes for column in (lane.shares, lane.omitted)),
    ]
    whole = b"".join([len(header).to_bytes(8, "little"), header, *(column.tobytes() for column in columns)])
    return base64.b64encode(zlib.compress(whole, 1)).decode()


def timeline_notes(picture: Picture, summary: Summary) -> Iterator[str]:
    if summary.timeline_end_ns < summary.wall_ns:
        yield f"The timeline was cut after {duration(summary.timeline_end_ns)} of {duration(summary.wall_ns)}."
    if picture.start_ns > 0 or picture.end_ns < summary.timeline_end_ns:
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
    if picture.unplaced:
        yield (
            f"The device's lanes leave out {plural(picture.unplaced, 'asynchronous operation')}: "
            "the runtime shows when they were queued, but not when they ran."
        )
    if summary.breakdown.paused_ns:
        yield "Time in which recording was paused is drawn as serial."

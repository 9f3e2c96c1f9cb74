"""The recorder's totals, computed again from the timeline in plain Python."""

from collections import Counter, defaultdict
from types import SimpleNamespace

from dualprof.model import MUTEX_KINDS, WAITING_KINDS, Kind

_REGIONS = (Kind.PARALLEL, Kind.TEAMS)
_PARTS = (Kind.IMPLICIT_TASK, Kind.JOIN, Kind.TASKGROUP_WAIT)


def rows_of(table):
    """A table's rows as objects."""
    columns = {name: column.tolist() for name, column in table.columns().items()}
    return [SimpleNamespace(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]


def totals_of(timeline):
    """For "count", "time_ns" and "wait_ns", the sum of each site. Uses only the spans' kinds, times and parents."""
    spans = {span.id: span for span in rows_of(timeline.spans)}
    children = defaultdict(list)
    for span in spans.values():
        children[span.parent].append(span)

    def in_tasks(span):
        return sum(
            child.end - child.start if child.kind == Kind.TASK else in_tasks(child) for child in children[span.id]
        )

    def own(span):
        return span.end - span.start - in_tasks(span)

    def waited(span, *, with_tasks):
        if span.kind in MUTEX_KINDS:
            return span.own
        if span.kind in WAITING_KINDS:
            return own(span) + (sum(waited(task, with_tasks=True) for task in tasks_in(span)) if with_tasks else 0)
        inside = (child for child in children[span.id] if with_tasks or child.kind != Kind.TASK)
        return sum(waited(child, with_tasks=with_tasks) for child in inside)

    def tasks_in(span):
        for child in children[span.id]:
            yield from [child] if child.kind == Kind.TASK else tasks_in(child)

    regions = {span.link: span for span in spans.values() if span.kind in _REGIONS}

    def around(span):
        """From the inside out; a worker is inside what its region is inside."""
        while span := regions[span.link] if span.kind == Kind.IMPLICIT_TASK else spans.get(span.parent):
            yield span

    def is_recursive(span):
        outer = spans.get(span.parent)
        while outer and (outer.kind, outer.site) != (span.kind, span.site):
            outer = spans.get(outer.parent)
        return outer is not None

    def rows_around(region):
        sites, in_task = set(), False
        for outer in around(region):
            if outer.kind in (*_REGIONS, Kind.RANGE):
                sites.add(outer.site)
                in_task &= outer.kind == Kind.RANGE
            elif not in_task and outer.kind not in (*_PARTS, *WAITING_KINDS, Kind.COMPUTE, Kind.DATA):
                sites.add(outer.site)
            in_task |= outer.kind == Kind.TASK
        return sites

    count, time, wait = Counter(), Counter(), Counter()
    for instant in rows_of(timeline.instants):
        count[instant.site] += instant.kind == Kind.TASK_CREATE and instant.counted
    for span in spans.values():
        count[span.site] += span.counted
        if span.kind == Kind.IMPLICIT_TASK:
            outer = rows_around(regions[span.link])
            is_worker = span.thread != regions[span.link].thread
            for site in outer | {span.site} if is_worker else {span.site} - outer:
                wait[site] += waited(span, with_tasks=True)
        elif span.kind in (*_REGIONS, Kind.COMPUTE):
            time[span.site] += 0 if is_recursive(span) else span.end - span.start
        elif span.kind not in _PARTS:
            time[span.site] += own(span)
            wait[span.site] += waited(span, with_tasks=False)
    return {"count": count, "time_ns": time, "wait_ns": wait}

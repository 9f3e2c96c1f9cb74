"""What stands beside the source's lines: findings, and the constructs with their waiting and bytes."""

from dualprof.analyses.advice import Advice
from dualprof.analyses.constructs import as_written
from dualprof.analyses.summary import Summary
from dualprof.reports.page.packing import label
from dualprof.reports.page.sources import Sources
from dualprof.reports.summary import construct_title
from dualprof.reports.terminal import printable

_MAX_CONSTRUCTS = 20_000
_NOT_MOVED = ("alloc", "free")


def mark_lines(sources: Sources, summary: Summary, advice: Advice) -> None:
    for finding in advice.findings:
        title, fix = label(finding.title.replace("_", " ")), printable(finding.fix)
        sources.mark(finding.location, finding=title, saving=finding.saving_ns, fix=fix, others=len(finding.also))
        for other in finding.also:
            sources.mark(other.location, finding=title, saving=other.saving_ns, fix=fix)
    for row in as_written(summary.constructs)[:_MAX_CONSTRUCTS]:
        sources.mark(
            row.location,
            construct=label(construct_title(row)),
            kind=row.kind,
            link=sources.link(row.location, row.kind, row.name),
            count=row.count,
            time=row.part_of(summary.wall_ns),
            wait=row.wait_ns,
            bytes=None if row.kind in _NOT_MOVED else row.bytes,
            approximate=row.approximate,
        )

"""A run in other tools' formats."""

from importlib import import_module
from importlib.util import find_spec

from dualprof.errors import DualprofError
from dualprof.model import Notice, Recording
from dualprof.query.slices import Slicer
from dualprof.query.stream import Stream
from dualprof.reports.destination import destination

_TIMELINES, _TABLES, _STACKS = ("perfetto", "otf2"), ("parquet", "sqlite"), ("pprof", "collapsed")
FORMATS = (*_TIMELINES, *_TABLES, *_STACKS)


def export(
    recording: Recording, to: str, output: str, group_by: str, start_ns: int | None, end_ns: int | None
) -> tuple[Notice, ...]:
    """Gives what the timeline lacks. Each format's module loads only when it is asked for."""
    if to not in FORMATS:
        raise DualprofError(f"there is no format {to!r}; the formats are {', '.join(FORMATS)}")
    if group_by not in ("stream", "queue"):
        raise DualprofError(f"device work is grouped by 'stream' or by 'queue', not by {group_by!r}")
    if to in _TABLES and (start_ns, end_ns) != (None, None):
        raise DualprofError(f"--start and --end are for timelines and samples; in {to}, select by start_ns")
    if to == "otf2" and not find_spec("otf2"):
        raise DualprofError("--to otf2 needs the otf2 package: pip install 'dualprof[otf2]'")
    if to in _STACKS and not any(process.sample_period_ns for process in recording.processes):
        raise DualprofError(f"run {recording.number} has no samples for {to}; {recording.suggest('hotspots')} says why")
    with destination(output, folder=to in ("otf2", "parquet")) as path:
        if to in _TABLES:
            from dualprof.reports.exports.tables import write_tables

            return write_tables(recording, path, to)
        if to in _STACKS:
            from dualprof.reports.exports.stacks import write_stacks

            return write_stacks(recording, path, to, start_ns, end_ns)
        stream = Stream(recording, f"Writing {to}")
        import_module(f"{__name__}.{to}").write(Slicer(stream, recording.stretch(start_ns, end_ns), group_by), path)
        return stream.warnings()

"""Record the programs that the export tests share, and read exports back with their formats' own libraries."""

import re
import signal
from collections import Counter, defaultdict
from types import SimpleNamespace

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

import dualprof
from dualprof.cli.parser import dispatch
from tests.support import offload
from tests.support.profiling import LIBRARY, execute, record
from tests.support.toolchains import ROOT, build

MIXED = ROOT / "tests" / "programs" / "exports" / "mixed.c"
NO_CONSTRUCTS = ROOT / "tests" / "programs" / "hotspots" / "no_constructs.c"
SAMPLED = {"DUALPROF_SAMPLE": "on"}


def _mixed(folder, compiler, *arguments, environment=None, status=0):
    record([build(MIXED, compiler, "-fopenmp"), *arguments], folder, environment, status=status)


def _ranks(folder):
    for rank in range(3):
        _mixed(folder, "gcc", environment={"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_PROCID": rank})


RECORDERS = {
    "gcc": lambda folder: _mixed(folder, "gcc"),
    "clang": lambda folder: _mixed(folder, "clang"),
    "long": lambda folder: _mixed(folder, "clang", 400, environment=SAMPLED),
    "killed": lambda folder: _mixed(folder, "clang", 3, "kill", status=-signal.SIGKILL),
    "totals_only": lambda folder: _mixed(folder, "gcc", environment={"DUALPROF_MAX_SIZE": 0}),
    "ranks": _ranks,
    "only_samples": lambda folder: record([build(NO_CONSTRUCTS, "clang", "-fopenmp", "-lm")], folder, SAMPLED),
    "target": lambda folder: record([offload.clang_program("solver_omp.c"), 1024], folder),
    "queues": lambda folder: record([offload.nvptx_program("queues_acc.c"), 64], folder, offload.standin_environment()),
    "device_times": lambda folder: offload.play("ompt", "tracing", {"LD_PRELOAD": LIBRARY}, cwd=folder),
    "named_queues": lambda folder: offload.play("acc", "nvidia", {"LD_PRELOAD": LIBRARY}, cwd=folder),
}
WHOLE = [name for name in RECORDERS if name not in ("long", "totals_only", "only_samples")]
_recorded = {}


def recorded(name, tmp_path_factory):
    """The run of one of RECORDERS, and its trace. Tests share them, so copy a trace before changing it."""
    if name not in _recorded:
        folder = tmp_path_factory.mktemp(name)
        RECORDERS[name](folder)
        run = dualprof.open(folder / "trace.db").run()
        run.summary()  # This stores the source locations, after which reading leaves the file as it is.
        _recorded[name] = run, folder / "trace.db"
    return _recorded[name]


def export(trace, form, path, *options):
    """In this process, which is quicker than a command."""
    assert dispatch(["export", str(trace), "--to", form, "-o", str(path), *options]) == 0
    return path


def read_perfetto(path):
    """Checks that all is defined before its use, and that each track's events are in order and nest."""
    found = SimpleNamespace(tracks={}, slices=[], instants=[], counters=defaultdict(list))
    tables = defaultdict(dict)
    stacks, latest = defaultdict(list), Counter()
    for packet in Trace.FromString(path.read_bytes()).packet:
        assert packet.trusted_packet_sequence_id == 1
        for field, entries in packet.interned_data.ListFields():
            tables[field.name].update({entry.iid: entry for entry in entries})
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            assert track.uuid not in found.tracks
            assert not track.HasField("parent_uuid") or track.parent_uuid in found.tracks
            found.tracks[track.uuid] = track
        if not packet.HasField("track_event"):
            continue
        event, time = packet.track_event, packet.timestamp
        track, stack = found.tracks[event.track_uuid], stacks[event.track_uuid]
        assert time >= latest[track.uuid]
        latest[track.uuid] = time
        if event.type == TrackEvent.TYPE_COUNTER:
            found.counters[track.uuid].append((time, event.counter_value))
        elif event.type == TrackEvent.TYPE_SLICE_END:
            stack[-1].end = time
            stack[-1].annotations.update(_annotations(event, tables))
            found.slices.append(stack.pop())
        else:
            begun = _slice(event, tables, track=track, start=time, parent=stack[-1] if stack else None)
            (stack if event.type == TrackEvent.TYPE_SLICE_BEGIN else found.instants).append(begun)
    assert not any(stacks.values())
    return found


def _slice(event, tables, **place):
    return SimpleNamespace(
        name=tables["event_names"][event.name_iid].name,
        kind=tables["event_categories"][event.category_iids[0]].name,
        source=tables["source_locations"][event.source_location_iid],
        flows_out=list(event.flow_ids),
        flows_in=list(event.terminating_flow_ids),
        annotations=_annotations(event, tables),
        **place,
    )


def _annotations(event, tables):
    found = {}
    for each in event.debug_annotations:
        value = getattr(each, each.WhichOneof("value"))
        if each.HasField("string_value_iid"):
            value = tables["debug_annotation_string_values"][value].str.decode()
        found[tables["debug_annotation_names"][each.name_iid].name] = value
    return found


def read_otf2(folder):
    """Each region's (kind, start, end), from what `otf2-print -Werror` accepts. Checks that they nest."""
    printed = execute(["otf2-print", "-Werror", "-A", folder / "traces.otf2"], folder)
    assert printed.stderr == ""
    stacks, spans = defaultdict(list), []
    for event, location, time, name in re.findall(
        r'^(ENTER|LEAVE) +(\d+) +(\d+) +Region: "(.*)"', printed.stdout, re.M
    ):
        if event == "ENTER":
            stacks[location].append((name, int(time)))
        else:
            entered, start = stacks[location].pop()
            assert entered == name
            spans.append((name.split()[0], start, int(time)))
    assert not any(stacks.values())
    return spans

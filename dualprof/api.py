"""The Python interface, which the commands use too. docs/api.md describes it."""

import os
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import evolve

from dualprof.analyses.advice import Advice, advise
from dualprof.analyses.hotspots import Hotspots, find_hotspots
from dualprof.analyses.runs import RunInfo, describe_run
from dualprof.analyses.status import Status, find_status
from dualprof.analyses.summary import Summary, summarize
from dualprof.errors import DualprofError
from dualprof.model import Notice, Recording
from dualprof.passes import using_scheduler
from dualprof.query.results import SPAN_VIEWS, Message, Result, Span, check_kinds, read_messages, read_spans
from dualprof.quoting import trace_arguments
from dualprof.store import RunEntry, StoredTrace
from dualprof.store.turns import note_separate_runs

if TYPE_CHECKING:  # These load on first use, so that `summarize` starts quickly.
    from dualprof.analyses.diff import Diff
    from dualprof.analyses.scaling import Scaling
    from dualprof.experiments.runner import Runner
    from dualprof.experiments.tune import Tuning
    from dualprof.query.database import Database

__all__ = ["DualprofError", "Message", "Result", "Run", "Span", "Trace", "diff", "open", "scale", "tune"]
_Result = TypeVar("_Result")


def _as_html(result: object) -> str:
    from dualprof.reports.page.notebook import fragment

    return fragment(result)


def _shown(result: _Result) -> _Result:
    """Lets a notebook show it. That is done here, since results know nothing of reports."""
    kind: Any = type(result)
    kind._repr_html_ = _as_html
    return result


class Run:
    """One run of a program, or one step of a job. Nothing is read until it is asked for."""

    def __init__(self, sources: Sequence[tuple[StoredTrace, RunEntry]], rank: int | None = None) -> None:
        self._sources = sources
        self._rank = rank
        self._database: Database | None = None
        self.number = sources[0][1].number

    def __repr__(self) -> str:
        return f"<run {self.number} of {self._sources[0][0].path}>"

    def _load(self, *, locate: bool, started_ns: int | None = None) -> Recording:
        started_ns = started_ns or min(entry.started_ns for _, entry in self._sources)
        parts = [trace.load(entry, started_ns, locate=locate) for trace, entry in self._sources]
        processes = list({process.uid: process for part in parts for process in part.processes}.values())
        processes.sort(key=lambda process: (process.rank is None, process.rank, process.start_ns))
        if self._rank is not None:
            ranks = sorted({process.rank for process in processes if process.rank is not None})
            if self._rank not in ranks:
                held = f"its ranks are from {ranks[0]} to {ranks[-1]}" if ranks else "no launcher gave it ranks"
                raise DualprofError(f"run {self.number} has no rank {self._rank}: {held}")
            processes = [process for process in processes if process.rank == self._rank]
        apart = note_separate_runs(parts, (entry.run_key for _, entry in self._sources))
        notices = (*apart, *dict.fromkeys(notice for part in parts for notice in part.notices))
        return evolve(parts[0], processes=tuple(processes), notices=notices, rank=self._rank, arguments=self._arguments)

    @property
    def _arguments(self) -> tuple[str, ...]:
        is_latest = all(entry in trace.runs[-1:] for trace, entry in self._sources)
        run = () if is_latest else ("--run", str(self.number))
        rank = () if self._rank is None else ("--rank", str(self._rank))
        return (*trace_arguments([trace.path for trace, _ in self._sources]), *run, *rank)

    def _load_from_own_start(self, *, locate: bool) -> Recording:
        """The time before its launcher started a rank is not that rank's."""
        if self._rank is None:
            return self._load(locate=locate)
        in_job = self._load(locate=False)
        return self._load(locate=locate, started_ns=in_job.started_ns + in_job.processes[0].start_ns)

    @cached_property
    def _recording(self) -> Recording:
        return self._load_from_own_start(locate=True)

    @cached_property
    def _recording_in_job(self) -> Recording:
        """For queries and exports, whose moments can be compared between ranks."""
        return self._recording if self._rank is None else self._load(locate=True)

    def only_rank(self, rank: int) -> "Run":
        return Run(self._sources, rank)

    def merged_with(self, *others: "Run") -> "Run":
        """One run from the traces that the ranks of a job wrote apart."""
        if any(other._rank != self._rank for other in others):
            raise ValueError("call only_rank on the merged run, not on its parts")
        return Run([source for run in (self, *others) for source in run._sources], self._rank)

    def info(self) -> RunInfo:
        return describe_run(self._load_from_own_start(locate=False), self._sources[0][1].group)

    def summary(self, *, scheduler: str | None = None) -> Summary:
        """With the address of a Dask scheduler, its workers read the processes."""
        with using_scheduler(scheduler):
            return _shown(summarize(self._recording))

    def advice(self, *, scheduler: str | None = None) -> Advice:
        with using_scheduler(scheduler):
            return _shown(advise(self._recording))

    def hotspots(
        self,
        by: str = "function",
        *,
        inside: str | None = None,
        start_ns: int | None = None,
        end_ns: int | None = None,
        scheduler: str | None = None,
    ) -> Hotspots:
        """`by` is "function", "line" or "path". `inside` is a construct's "FILE:LINE", a range or a function."""
        with using_scheduler(scheduler):
            return find_hotspots(self._recording, by, inside, start_ns, end_ns)

    def status(self) -> Status:
        job = () if self._rank is None else Run(self._sources)._recording.processes
        return find_status(self._recording, job)

    def query(self, sql: str, parameters: Sequence[object] = ()) -> Result:
        """One read-only query on the views of docs/query.md. Each `?` in it takes a parameter."""
        from dualprof.query.database import check, views_in

        check(sql, parameters)
        return Result(self._views(views_in(sql)), sql, parameters)

    def spans(self, *kinds: str) -> Iterator[Span]:
        """Those of these kinds, or all, in the order of their starts."""
        check_kinds(kinds)
        return read_spans(self._views(SPAN_VIEWS), kinds)

    def samples(self) -> Result:
        """The view `samples`, in order of time."""
        return self.query("FROM samples ORDER BY time_ns")

    def messages(self) -> Iterator[Message]:
        """MPI's point-to-point messages, in the order in which they were sent."""
        return read_messages(self._views(["messages"]))

    def export(
        self,
        path: str | os.PathLike[str],
        to: str,
        *,
        group_by: str = "stream",
        start_ns: int | None = None,
        end_ns: int | None = None,
    ) -> tuple[Notice, ...]:
        """`to` is one of the formats of `export --to`. Gives the warnings that the command prints."""
        from dualprof.reports.exports import export

        return export(self._recording_in_job, to, os.fspath(path), group_by, start_ns, end_ns)

    def report(
        self,
        path: str | os.PathLike[str] = "report.html",
        *,
        start_ns: int | None = None,
        end_ns: int | None = None,
        source: bool = True,
    ) -> None:
        """The page holds the source files that it names, unless `source` is false."""
        from dualprof.reports.page import write_page

        write_page(self._recording, os.fspath(path), start_ns, end_ns, source)

    def _repr_html_(self) -> str:
        from dualprof.reports.page.notebook import framed_page

        return framed_page(self._recording)

    def _views(self, names: Collection[str]) -> "Database":
        from dualprof.query.database import Database

        if not self._database or not self._database.covers(names):
            views = {*names, *(self._database.views if self._database else ())}
            self._database = Database(self._recording_in_job, views)
        return self._database


class Trace:
    """A trace file and the spools beside it, as they were when it was opened."""

    def __init__(self, stored: StoredTrace) -> None:
        self._stored = stored

    @property
    def runs(self) -> list[Run]:
        """The oldest first."""
        return [Run([(self._stored, entry)]) for entry in self._stored.runs]

    def run(self, number: int | None = None) -> Run:
        """By default the latest."""
        return Run([(self._stored, self._stored.entry(None if number is None else int(number)))])

    def group(self, number: int | None = None) -> list[Run]:
        """That run and its repeats, the oldest first. A run outside any group is alone."""
        entry = self._stored.entry(None if number is None else int(number))
        return [Run([(self._stored, each)]) for each in self._stored.group(entry)]

    def scaling(self, forecast: Sequence[int] = ()) -> "Scaling":
        """Of the runs of its latest `scale`; or else of all runs of its last command, by their threads."""
        from dualprof.experiments.scale import read

        return _shown(read(self._stored, forecast))

    def keep(self, count: int) -> None:
        """Drops all but the last `count` runs from the file."""
        if count < 0:
            raise ValueError(f"cannot keep {count} runs")
        self._stored.drop(self._stored.runs[: max(len(self._stored.runs) - count, 0)])

    def close(self) -> None:
        """Removes the temporary copies of runs that were in progress."""
        self._stored.close()

    def __enter__(self) -> "Trace":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def diff(before: Run | Sequence[Run], after: Run | Sequence[Run]) -> "Diff":
    """Each side is a run, or the repeats of one."""
    from dualprof.analyses.diff import compare

    sides = [list(side) if isinstance(side, Sequence) else [side] for side in (before, after)]
    if not all(side and all(isinstance(run, Run) for run in side) for side in sides):
        raise TypeError("diff takes two runs, such as dualprof.open(path).run(), or two lists of runs")
    return _shown(compare(*([run._recording for run in side] for side in sides)))


def scale(
    command: Sequence[str],
    threads: Sequence[int] | None = None,
    *,
    forecast: Sequence[int] = (),
    repeat: int = 3,
    output: str | os.PathLike[str] = "scale.db",
    budget_ns: int | None = None,
    timeout_ns: int | None = None,
) -> "Scaling":
    """Runs the program `repeat` times on each number of threads. An interruption gives what was measured until then."""
    from dualprof.experiments.scale import measure

    return _shown(measure(_runner("scale", command, budget_ns, timeout_ns), Path(output), threads, repeat, forecast))


def tune(command: Sequence[str], *, budget_ns: int | None = None, timeout_ns: int | None = None) -> "Tuning":
    """Runs the program many times. An interruption gives what was proven until then."""
    from dualprof.experiments import tune as tuner

    return tuner.tune(_runner("tune", command, budget_ns or tuner.DEFAULT_BUDGET_NS, timeout_ns))


def _runner(ours: str, command: Sequence[str], budget_ns: int | None, timeout_ns: int | None) -> "Runner":
    from dualprof.experiments.runner import Runner

    return Runner(ours, command, dict(os.environ), budget_ns=budget_ns, timeout_ns=timeout_ns)


def open(path: str | os.PathLike[str] = "trace.db", *, read_only: bool = False) -> Trace:
    """Unless `read_only`, this seals what ended processes left beside the trace, and stores source locations in it."""
    return Trace(StoredTrace(Path(path), only_read=read_only))

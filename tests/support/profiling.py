"""Run programs under the library, and read what it recorded."""

import json
import os
import subprocess
import sys

import dualprof
from dualprof.correlate.timeline import Timeline
from dualprof.model import Fields, Operations, Spans
from dualprof.native import library_path
from tests.support.forking import run_forked

# TEST_LIBRARY runs the suite on another build, such as a sanitized one.
LIBRARY = os.environ.get("TEST_LIBRARY") or library_path()


def execute(command, folder, environment=None, status=0, **options):
    """Run `command` in `folder` with `environment` added. Its exit status must be `status`, unless that is None."""
    variables = {**os.environ, **{name: str(value) for name, value in (environment or {}).items()}}
    options = {"capture_output": True, "text": True, "timeout": 120, **options}
    done = subprocess.run([str(part) for part in command], cwd=folder, env=variables, check=False, **options)
    return _with_status(done, status)


def _with_status(done, status):
    assert status is None or done.returncode == status, f"status {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def record(command, folder, environment=None, **options):
    """`execute` with the library preloaded and two threads. The trace is `folder / "trace.db"`."""
    return execute(command, folder, {"LD_PRELOAD": LIBRARY, "OMP_NUM_THREADS": 2, **(environment or {})}, **options)


def cli(folder, *arguments, environment=None, status=0, **options):
    """Run the `dualprof` command, which never prints a traceback. Any option or environment gives it a new Python."""
    is_plain = not environment and not options and arguments[:1] != ("run",)
    done = run_forked(arguments, folder) if is_plain else None
    done = done or execute([sys.executable, "-m", "dualprof", *arguments], folder, environment, None, **options)
    _with_status(done, status)
    assert "Traceback" not in str(done.stderr), done.stderr
    assert "internal error" not in str(done.stderr), done.stderr
    return done


def cli_json(folder, *arguments):
    return json.loads(cli(folder, *arguments, "--format", "json").stdout)


def summary(folder, run=None):
    """The summary as an object, which is quicker than a command."""
    with dualprof.open(folder / "trace.db") as trace:
        return trace.run(run).summary()


def counts(summary, *kinds):
    """{(kind, line): count} of these kinds, or of all. Rows that differ only in name add up."""
    found = {}
    for row in summary.constructs:
        if not kinds or row.kind in kinds:
            found[row.kind, row.line] = found.get((row.kind, row.line), 0) + row.count
    return found


def warning_codes(summary):
    return {warning.code for warning in summary.warnings}


class WholeTimeline:
    """All the windows of one process of the latest run, joined."""

    def __init__(self, folder, index=0, **options):
        with dualprof.open(folder / "trace.db") as trace:
            self.process = trace.run()._recording.processes[index]
            self.windows = list(Timeline(self.process, **options))
        self.spans = Spans.join([window.spans for window in self.windows])
        self.instants = Spans.join([window.instants for window in self.windows])
        self.fields = Fields.join([window.fields for window in self.windows])
        self.operations = Operations.join([window.operations for window in self.windows])

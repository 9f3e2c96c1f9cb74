"""No damage makes a command crash, hang or print a traceback.

MUTATION_SEEDS=17:18 repeats one case of the long test, and MUTATION_COMMANDS=advise,diff chooses its commands.
"""

import os
import traceback
from contextlib import suppress

import pytest

import dualprof
from dualprof.correlate.timeline import Timeline
from dualprof.errors import DualprofError
from tests.storage.mutations import mutate, record_originals
from tests.support.storage import command, reading_commands

# A warning would reach the user's terminal with a line of our source.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ALWAYS = ("status", "summarize")


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    return record_originals(tmp_path_factory.mktemp("originals"))


def read_timelines(trace):
    with suppress(DualprofError), dualprof.open(trace) as opened:
        for process in opened.run()._recording.processes:
            for window in Timeline(process, window_events=100):
                assert (window.spans.start <= window.spans.end).all()


def check_command(arguments):
    done = command(*arguments)
    assert done.status in (0, 2)
    if done.status:
        assert len(done.stderr.splitlines()) == 1


def is_ours(frame):
    return frame.filename.startswith((os.path.dirname(dualprof.__file__), os.path.dirname(__file__)))


def faults_of(originals, seeds, folder):
    """The first seed for each place where something was raised. Each seed gets one of the slower commands, in turn."""
    faults = {}
    for seed in seeds:
        print(seed, end=" ")  # It is shown if the test times out.
        mutate(originals, seed, folder / "case")
        trace = folder / "case" / "trace.db"
        commands = reading_commands(trace, folder / "case" / "output")
        others = os.environ.get("MUTATION_COMMANDS", ",".join(name for name in commands if name not in ALWAYS))
        names = [*ALWAYS, others.split(",")[seed % len(others.split(","))]]
        form = ["--format", ("text", "text", "json", "csv")[seed // 11 % 4]]
        steps = [(check_command, commands[name] + ([] if "-o" in commands[name] else form)) for name in names]
        for step, argument in [*steps, (read_timelines, trace)]:
            try:
                step(argument)
            except Exception as error:
                frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_ours(frame)]
                faults.setdefault(f"{frames[-1].filename}:{frames[-1].lineno}", f"seed {seed}: {error!r:.200}")
    return "\n".join(f"{place}, {fault}" for place, fault in faults.items())


def test_a_sample_of_mutations(originals, tmp_path):
    faults = faults_of(originals, range(45), tmp_path)
    assert not faults, faults


_first, _, _last = os.environ.get("MUTATION_SEEDS", "0:10000").partition(":")


@pytest.mark.optin
@pytest.mark.parametrize("first", range(int(_first), int(_last), 500))
def test_ten_thousand_mutations(originals, tmp_path, first):
    faults = faults_of(originals, range(first, min(first + 500, int(_last))), tmp_path)
    assert not faults, faults

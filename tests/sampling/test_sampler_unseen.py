"""A sampled program finds its system calls, signals, stacks and descriptors as it would alone."""

import pytest

from tests.support.profiling import execute, record
from tests.support.sampler import Sampled, program

MODES = ["waits", "signals", "signal-stacks", "full-stack", "identities", "descriptors", "execs", "loaders"]


@pytest.mark.parametrize("rate", ["on", "10kHz"])
@pytest.mark.parametrize("mode", MODES)
def test_the_program_sees_nothing(mode, rate, tmp_path):
    command = [program("unseen.cpp"), mode]
    output = record(command, tmp_path, {"DUALPROF_SAMPLE": rate, "DUALPROF_QUIET": 1})
    assert output.stderr == ""
    assert output.stdout == (execute(command, tmp_path).stdout if mode == "descriptors" else "")
    sampled = Sampled(tmp_path)
    assert sampled.cpu_ms("burn") > 0
    assert sampled.cpu_ms("unsampled") == 0
    assert ("threads_not_sampled" in sampled.warnings) == (mode == "signal-stacks")


def test_a_sample_enters_no_hook_on_the_c_library(tmp_path):
    output = record([program("hooked.c", "gcc", "-rdynamic")], tmp_path, {"DUALPROF_SAMPLE": "2kHz"})
    assert set(output.stdout.split()) == set()
    assert Sampled(tmp_path).cpu_ms("under_lock") > 200

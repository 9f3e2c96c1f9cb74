"""What release 0.1 recorded still gives that release's answers. The files in release_0_1/ are never made again.

Each archive has a trace or its spools, and `answers.json`: the output of the commands that it lists. The programs were
tests/programs/exports/mixed.c, the examples and the scripted runtime's `tracing`, and no longer exist.
"""

import json

import pytest

from tests.support.storage import command

RUNS = ("threads", "task_chain", "tasks_gcc", "tasks_clang", "hashes", "device_times", "ranks", "killed", "cut")
WORDING = ("message", "fix")
# Estimates, which better models may correct.
ESTIMATES = ("findings", "efficiency", "warnings")
LOSSES = {"unfinished", "timeline_cut", "extrapolated", "missing_binary", "not_hashed"}


def answer(arguments):
    done = command(*arguments, "--format", "json")
    assert done.status == 0, done.stderr
    return json.loads(done.stdout)


def assert_holds(now, then, where):
    """Keys may be added."""
    if where[-1] == "breakdown":  # That release counted a device construct's time in its runtime as serial.
        moved = now["device_ns"] - then["device_ns"]
        assert moved == 0 or (moved > 0 and then["device_ns"]), where
        then = {**then, "device_ns": now["device_ns"], "serial_ns": then["serial_ns"] - moved}
    if isinstance(then, dict):
        assert now.keys() >= then.keys(), where
        for key in then.keys() - {*WORDING, *ESTIMATES}:
            assert_holds(now[key], then[key], (*where, key))
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, (*where, index))
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), where


def assert_advises_alike(now, then):
    codes = [{notice["code"] for notice in each["warnings"]} for each in (now, then)]
    assert codes[0] >= codes[1] & LOSSES
    assert (now["efficiency"] is None) == (then["efficiency"] is None)
    for name, value in (then["efficiency"] or {}).items():
        assert now["efficiency"][name] == pytest.approx(value, abs=0.02), name
    for old in then["findings"][:1]:
        new = now["findings"][0]
        assert new.keys() >= old.keys()
        assert (new["kind"], new["line"]) == (old["kind"], old["line"])
        assert new["saving_ns"] == pytest.approx(old["saving_ns"], rel=0.05) or new["also"]


@pytest.mark.parametrize("name", RUNS)
def test_commands_answer_as_that_release_did(unpack, name):
    answers = unpack(name)
    assert len(answers) > 10
    for arguments, then in answers:
        now = answer(arguments)
        assert_holds(now, then, tuple(arguments))
        if "findings" in then:
            assert_advises_alike(now, then)

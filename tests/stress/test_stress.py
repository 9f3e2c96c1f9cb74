"""Random programs behave as predicted, alone and recorded, and their traces count what they ran."""

import os
import shutil

import pytest

from tests.stress.building import compile_program
from tests.stress.checks import faults_alone, faults_recorded, recording_of
from tests.stress.conditions import CONDITIONS
from tests.stress.endings import ENDINGS
from tests.stress.generator import generate
from tests.stress.scenes import SCENES

QUICK_SEEDS = (1, 14, 21, 46, 66, 88, 117, 118, 145, 189, 211, 261)
MANY_SEEDS = range(500)

both_compilers = pytest.mark.parametrize("compiler", ["gcc", "clang"])


def check(seed, compiler, folder):
    program = generate(seed, compiler)
    executable = compile_program(program, folder)
    alone = [f"without the library: {fault}" for fault in faults_alone(program, executable)]
    if faults := alone or faults_recorded(program, executable, seed):
        heading = f"seed {seed} under {compiler}: {', '.join(program.features)}"
        where = f"{folder / program.file}, recorded with {recording_of(seed)}"
        pytest.fail("\n".join([heading, where, *faults]), pytrace=False)
    shutil.rmtree(folder)


def chosen_seeds():
    """STRESS_SEEDS, such as `7` or `7,12`, takes the place of the quick ones."""
    return [int(seed) for seed in os.environ.get("STRESS_SEEDS", "").replace(",", " ").split()] or QUICK_SEEDS


@both_compilers
@pytest.mark.parametrize("seed", chosen_seeds())
def test_a_few_seeds(seed, compiler, tmp_path):
    check(seed, compiler, tmp_path)


@pytest.mark.optin
@both_compilers
@pytest.mark.parametrize("seed", MANY_SEEDS)
def test_many_seeds(seed, compiler, tmp_path):
    check(seed, compiler, tmp_path)


def test_the_many_seeds_use_every_feature():
    used = {feature for seed in MANY_SEEDS for feature in generate(seed, "gcc").features}
    assert used == {feature.__name__ for feature in (*CONDITIONS, *SCENES, *ENDINGS)}


def test_wrong_predictions_are_noticed(tmp_path):
    seed = QUICK_SEEDS[0]
    program = generate(seed, "gcc")
    executable = compile_program(program, tmp_path)
    program.counts["critical", program.file, 1] = 1
    assert f"count of critical at {program.file}:1: 0, not 1" in faults_recorded(program, executable, seed)
    program.status += 1
    program.stdout.append("more")
    program.stderr.append("more")
    assert [fault.split(":")[0] for fault in faults_alone(program, executable)] == ["status", "stdout", "stderr"]

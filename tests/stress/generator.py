"""From a seed to a correct program, whose output, status and counts are known without running it."""

import random

from tests.stress.conditions import CONDITIONS
from tests.stress.endings import ENDINGS
from tests.stress.program import Program
from tests.stress.scenes import SCENES, busy_team


def generate(seed, compiler):
    """The compiler changes what can be observed, and none of the random choices."""
    choices = random.Random(seed)
    program = Program(choices, compiler, "program.cpp" if choices.random() < 0.25 else "program.c")
    conditions = [condition for condition, share in CONDITIONS.items() if choices.random() < share]
    scenes = choices.choices(SCENES, k=choices.randint(2, 4))
    ending = choices.choice(ENDINGS)
    program.features = [feature.__name__ for feature in (*conditions, *scenes, ending)]
    for condition in conditions:
        condition(program)
    for scene in (*scenes, busy_team):
        _play(program, scene)
    ending(program)
    program.finish()
    return program


def _play(program, scene):
    label = scene.__name__
    program.expect(label, *scene(program))
    program.call("report", f'"{label}"')
    if program.random.random() < 0.3:
        program.call("complain", f'"after {label}"')
        program.stderr.append(f"after {label}")

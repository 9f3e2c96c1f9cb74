"""The library builds without vendors' headers. These hold its own declarations against them."""

import random
import re

import numpy as np
import pytest

from dualprof.model.offload import Gpu
from tests.support.cupti import header_flags
from tests.support.offload import PROGRAMS
from tests.support.profiling import execute
from tests.support.toolchains import ROOT, build, require

RECORDS = ("Kernel", "Memcpy", "Memset", "MemcpyPtoP", "UnifiedMemoryCounter")


def compiler_output(folder, name, *flags):
    require("gcc")
    return execute(["gcc", "-fsyntax-only", f"-I{ROOT / 'csrc'}", *flags, PROGRAMS / name], folder).stderr


def test_openacc_declarations_match_acc_prof_h(tmp_path):
    assert not compiler_output(tmp_path, "acc_prof_abi.c")


@pytest.mark.parametrize("version", [12, 13])
def test_cupti_declarations_match_its_headers(tmp_path, version):
    flags = header_flags(version)
    header = (flags[1] / "cupti_activity.h").read_text()
    newest = {name: max(map(int, re.findall(rf"}} CUpti_Activity{name}(\d+);", header))) for name in RECORDS}
    names = (f"-D{name.upper()}=CUpti_Activity{name}{number}" for name, number in newest.items())
    assert not compiler_output(tmp_path, "cupti_abi.c", *flags, *names)


def test_occupancy_is_that_of_nvidias_calculator(tmp_path):
    chance = random.Random(1)
    sizes = [
        (chance.randint(1, 1024), chance.randint(1, 255), chance.randrange(1 << chance.randrange(18)))
        for _ in range(500)
    ]
    calculator = build(PROGRAMS / "occupancy.cpp", "gcc", *header_flags(13), "-O0")
    answers = execute(
        [calculator], tmp_path, input="\n".join(" ".join(map(str, each)) for each in sizes)
    ).stdout.split()
    threads, registers, shared_bytes = np.array(sizes).T
    ours = Gpu(132, 9, 2048, 32, 65536, 228 << 10, 1024).occupancy(threads, registers, shared_bytes)
    assert (ours * 64 / -(-threads // 32)).round().tolist() == list(map(int, answers))

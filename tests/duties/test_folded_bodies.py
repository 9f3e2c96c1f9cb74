"""Constructs keep their own lines where their equal bodies became one."""

import shutil

import pytest

from dualprof import capabilities
from tests.support.conda import install_gcc
from tests.support.duties import PROGRAMS, line, program
from tests.support.profiling import counts, execute, record, summary
from tests.support.toolchains import require

NAME = "equal_bodies.c"
KINDS = {1: "parallel", 2: "parallel", 3: "task", 4: "task", 5: "parallel"}
EXPECTED = {(kind, line(NAME, str(count))): count for count, kind in KINDS.items()}


def test_bodies_that_stay_apart_are_exact(tmp_path):
    record([program(NAME, "gcc", "-fno-ipa-icf")], tmp_path)
    found = summary(tmp_path)
    assert counts(found, "parallel", "task") == EXPECTED
    assert not any(row.approximate for row in found.constructs)


def test_bodies_that_the_linker_folded(tmp_path):
    require("clang")
    linker = (f"-B{capabilities.find_compiler('clang').resolve().parent}", "-fuse-ld=lld", "-Wl,--icf=all")
    copy = shutil.copy2(program(NAME, "gcc", "-ffunction-sections", "-fno-ipa-icf", *linker), tmp_path / "folded")
    record([copy], tmp_path)
    found = summary(tmp_path)
    assert counts(found, "parallel", "task") == EXPECTED
    assert all(row.approximate for row in found.constructs if row.kind in KINDS.values())
    copy.unlink()
    assert summary(tmp_path).constructs == found.constructs


@pytest.mark.optin
@pytest.mark.timeout(900)
def test_bodies_that_gcc_16_folded(tmp_path):
    compiler = install_gcc(tmp_path / "gcc", 16)
    execute([compiler, "-O2", "-g", "-fopenmp", PROGRAMS / NAME, "-o", "folded"], tmp_path)
    record([tmp_path / "folded"], tmp_path)
    assert counts(summary(tmp_path), "parallel", "task") == EXPECTED

"""The library leaves alone what is not its business: idle processes, the loader's state and other tools."""

import re
import shutil
from pathlib import Path

import pytest

from dualprof import capabilities
from dualprof.linkage import read_module
from tests.support.loading import (
    BOTH_MODELS,
    OPENMP_OUTPUT,
    PROGRAMS,
    TWO_THREADS,
    expected,
    library,
    opener,
    program,
    recorded,
)
from tests.support.profiling import LIBRARY, execute, record, summary, warning_codes
from tests.support.toolchains import build

EVERY_WAY = dict.fromkeys(("LD_PRELOAD", "ACC_PROFLIB", "OMP_TOOL_LIBRARIES"), LIBRARY)
OWN_TOOL = PROGRAMS / "own_tool.c"


@pytest.mark.parametrize("compiler", [None, "gcc", "clang"])
def test_a_process_that_uses_neither_model_leaves_nothing(compiler, tmp_path):
    command = [build(PROGRAMS / "idle.c", compiler, "-fopenmp")] if compiler else ["sh", "-c", "ls | cat"]
    done = execute(command, tmp_path, EVERY_WAY)
    assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == ("", "", [])


def test_only_entry_points_are_exported():
    symbols = capabilities.query("nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY).split()
    assert {name for name in symbols if not name.startswith("dualprof_v1_")} == {
        *("ompt_start_tool", "acc_register_library", "InitializeInjectionNvtx2", "__gmon_start__", "dualprof_owner"),
        "InitializeInjection",
    }


def test_only_the_c_library_is_needed():
    needed = set(read_module(Path(LIBRARY)).needed) - {"libc.so.6", "libdl.so.2", "libpthread.so.0"}
    assert [name for name in needed if not name.startswith("ld-")] == []


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_search_paths_dlerror_and_errno_are_undisturbed(compiler, tags, tmp_path):
    (tmp_path / "plugins").mkdir()
    shutil.copy(library(compiler, *(BOTH_MODELS if compiler == "gcc" else ["-fopenmp"])), tmp_path / "plugins")
    host = shutil.copy(opener(f"-Wl,{tags},-rpath,$ORIGIN/plugins"), tmp_path)
    by_origin = "$ORIGIN/plugins/libwork.so"
    command = [host, "lazy", "libmissing.so", "lazy", "libwork.so", "work", "libwork.so", "now", by_origin]
    command += ["work", by_origin]
    plain = execute(command, tmp_path, TWO_THREADS).stdout
    assert (plain.count("opened"), plain.count("failed")) == (2, 1)
    outputs = [plain, record(command, tmp_path).stdout]
    if compiler == "clang":  # As it starts, libomp leaves errors of its own, from its search for tools.
        outputs = [re.sub(r"(?m)^errno .*", "", output, count=1) for output in outputs]
    assert outputs[0] == outputs[1]
    assert recorded(tmp_path) == expected(2, 2 * (compiler == "gcc"))


@pytest.mark.parametrize("place", ["program", "library", "preloaded first", "preloaded last", "variable"])
def test_the_users_own_ompt_tool_keeps_working(place, tmp_path):
    tool = build(OWN_TOOL, "clang", shared=True)
    linked = {"program": [OWN_TOOL], "library": ["-Wl,--no-as-needed", tool]}.get(place, [])
    environment = {
        "preloaded first": {"LD_PRELOAD": f"{tool}:{LIBRARY}"},
        "preloaded last": {"LD_PRELOAD": f"{LIBRARY}:{tool}"},
        "variable": {"OMP_TOOL_LIBRARIES": tool},
    }.get(place)
    done = record([program("clang", "-fopenmp", *linked)], tmp_path, environment)
    assert done.stdout == OPENMP_OUTPUT + "the tool saw 3 regions\n"
    assert done.stderr.count("not recorded") == 1
    assert warning_codes(summary(tmp_path)) & {"other_tool", "no_ompt"}


@pytest.mark.parametrize("place", ["library", "variable"])
def test_a_tool_that_declines_leaves_the_runtime_to_us(place, tmp_path):
    tool = build(OWN_TOOL, "clang", "-DDECLINE", shared=True)
    linked = ["-Wl,--no-as-needed", tool] if place == "library" else []
    record([program("clang", "-fopenmp", *linked)], tmp_path, {} if linked else {"OMP_TOOL_LIBRARIES": tool})
    assert recorded(tmp_path) == expected(openacc=0)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_disabled_tools_are_explained(compiler, tmp_path):
    environment = {"OMP_TOOL": "disabled", "LD_PRELOAD": f"{LIBRARY}:{capabilities.find_library('libomp')}"}
    assert "OMP_TOOL=disabled" in record([program(compiler, "-fopenmp")], tmp_path, environment).stderr
    assert "no_ompt" in warning_codes(summary(tmp_path))


@pytest.mark.parametrize("late", [False, True])
def test_another_tool_before_libgomp_keeps_working(late, tmp_path):
    interposer = build(PROGRAMS / "interposer.c", "gcc", "-D_GNU_SOURCE", "-Wl,--no-as-needed", "-lgomp", shared=True)
    plugin = library("gcc", "-fopenmp")
    command = [opener(), "lazy", plugin, "work", plugin] if late else [program("gcc", "-fopenmp")]
    assert record(command, tmp_path, {"LD_PRELOAD": f"{LIBRARY}:{interposer}"}).stdout.count("interposed") == 3
    assert recorded(tmp_path) == expected(openacc=0)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_programs_own_names_are_not_taken_for_a_runtimes(compiler, tmp_path):
    own = build(PROGRAMS / "namesakes.c", compiler, "-DLIBRARY", shared=True)
    command = [build(PROGRAMS / "namesakes.c", compiler, "-fopenmp", "-fPIC", own, f"-Wl,-rpath,{own.parent}")]
    assert record(command, tmp_path).stdout == "4 5 6 -1\n"
    assert sorted(row.kind for row in summary(tmp_path).constructs) == ["critical", "parallel"]

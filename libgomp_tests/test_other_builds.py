"""The library works when it is built by clang, for AArch64, and for glibc 2.17."""

import os
import shutil

import pytest
from attrs import evolve

from dualprof import capabilities
from tests.support import duties, openmp, sampler
from tests.support.aarch64 import CROSS, EMULATOR, SYSTEM_ROOT, preloading
from tests.support.conda import TARGET, install_gcc
from tests.support.loading import (
    BOTH_MODELS,
    OPENACC_OUTPUT,
    OPENMP_OUTPUT,
    PROGRAMS,
    TWO_THREADS,
    WORK,
    build_recorder,
    expected,
    program,
    recorded,
    renamed_libgomp_with,
)
from tests.support.profiling import LIBRARY, counts, execute, record, summary
from tests.support.toolchains import require

pytestmark = [pytest.mark.optin, pytest.mark.timeout(900)]
NO_SQLITE, NOT_STARTED = 64, 127


@pytest.fixture(scope="module")
def on_aarch64(tmp_path_factory):
    return {**preloading(tmp_path_factory.mktemp("aarch64")), **TWO_THREADS}


def cross_build(output, *arguments):
    execute([f"{CROSS}gcc", "-O2", "-g", *arguments, "-o", output], output.parent)
    return output


def test_built_by_clang(tmp_path):
    require("clang")
    library = build_recorder(tmp_path / "build", capabilities.find_compiler("clang"))
    # It owns the recording, and the copy that GCC built passes calls on.
    record([program("gcc", *BOTH_MODELS)], tmp_path, {"LD_PRELOAD": library, "ACC_PROFLIB": LIBRARY})
    assert recorded(tmp_path) == expected()
    (tmp_path / "trace.db").unlink()
    record([program("clang", "-fopenmp")], tmp_path, {"LD_PRELOAD": library})
    assert recorded(tmp_path) == expected(openacc=0)


@pytest.mark.parametrize(
    "flags",
    ["-Wl,-z,lazy", "-Wl,-z,now,-z,relro", "-fno-plt", "-fno-pie -no-pie", "-mbranch-protection=standard"],
)
def test_aarch64_programs(flags, on_aarch64, tmp_path):
    work = cross_build(tmp_path / "work", WORK, PROGRAMS / "main.c", *BOTH_MODELS, *flags.split())
    assert execute([*EMULATOR, work], tmp_path, on_aarch64).stdout == OPENMP_OUTPUT + OPENACC_OUTPUT
    assert recorded(tmp_path) == expected()


def test_aarch64_through_acc_proflib_with_a_second_copy(on_aarch64, tmp_path):
    library = on_aarch64["QEMU_SET_ENV"].removeprefix("LD_PRELOAD=")
    work = cross_build(tmp_path / "work", WORK, PROGRAMS / "main.c", *BOTH_MODELS)
    execute([*EMULATOR, work], tmp_path, {"ACC_PROFLIB": f"{library};{shutil.copy(library, tmp_path)}", **TWO_THREADS})
    assert recorded(tmp_path) == expected()


def test_aarch64_modules_keep_their_own_libgomp(on_aarch64, tmp_path):
    library = cross_build(tmp_path / "libwork.so", WORK, *BOTH_MODELS, "-shared", "-fPIC", "-Wl,-rpath,$ORIGIN")
    a, b = (renamed_libgomp_with(library, SYSTEM_ROOT / "lib" / "libgomp.so.1", tmp_path, letter) for letter in "AB")
    opener = cross_build(tmp_path / "opener", PROGRAMS / "opener.c", "-D_GNU_SOURCE")
    done = execute([*EMULATOR, opener, "global", a, "deep", b, 1, a, "work", a, "work", b], tmp_path, on_aarch64)
    assert [line for line in done.stdout.splitlines() if "members" in line] == ["members 1 of 1", "members 3 of 2"]
    assert {kind: count for (kind, _), count in recorded(tmp_path).items()} == {
        "parallel": 6,
        "critical": 9,
        "compute": 10,
    }


@pytest.mark.parametrize("name", [name for name in openmp.COUNTED if name.endswith(".c")])
def test_aarch64_counts(name, on_aarch64, tmp_path):
    command = [*EMULATOR, cross_build(tmp_path / "work", openmp.PROGRAMS / name, "-fopenmp")]
    alone = execute(command, tmp_path, openmp.ENVIRONMENT)
    assert execute(command, tmp_path, {**on_aarch64, **openmp.ENVIRONMENT}).stdout == alone.stdout
    # The emulator gives its own age as the program's, so the source is not read, and a copied call has its own row.
    found = summary(tmp_path)
    found = evolve(found, constructs=[row for row in found.constructs if row.count])
    assert openmp.differences(found, name, openmp.Setup("gcc")) == []


def test_aarch64_floating_point_flags(on_aarch64, tmp_path):
    work = cross_build(tmp_path / "work", duties.PROGRAMS / "rounding.c", "-fopenmp", "-lm")
    assert execute([*EMULATOR, work], tmp_path, on_aarch64).stdout == "0\n"
    assert sorted(counts(summary(tmp_path), "critical").values()) == [9, 30_000]


@pytest.mark.parametrize("protection", ["none", "standard"])
def test_aarch64_call_paths(protection, on_aarch64, tmp_path):
    flags = ["-fopenmp", "-D_GNU_SOURCE", f"-mbranch-protection={protection}"]
    work = cross_build(tmp_path / "work", sampler.PROGRAMS / "stacks.c", *flags)
    # The emulator gives its own age as the program's, and names are stored only if that is right.
    shutil.copystat(shutil.which(EMULATOR[0]), work)
    execute([*EMULATOR, work], tmp_path, {**on_aarch64, "DUALPROF_SAMPLE": "on"})
    summary(tmp_path)
    sampled = sampler.Sampled(tmp_path)
    assert {name: sampled.paths_to(name) for name in sampler.PLANTED_PATHS} == sampler.PLANTED_PATHS


def test_aarch64_library_starts_as_the_sealer(on_aarch64, tmp_path):
    """The emulator cannot start it at exit, and Debian's cross packages have no SQLite."""
    library = on_aarch64["QEMU_SET_ENV"].removeprefix("LD_PRELOAD=")
    sealer = [*EMULATOR, SYSTEM_ROOT / "lib" / "ld-linux-aarch64.so.1", library]
    execute([*sealer, "spool", "trace.db"], tmp_path, status=NO_SQLITE)
    execute(sealer, tmp_path, status=NOT_STARTED)


def test_glibc_2_17(tmp_path):
    compiler = install_gcc(tmp_path / "old", 12, "sysroot_linux-64=2.17", "libsqlite")
    system = tmp_path / "old" / TARGET / "sysroot" / "lib64"
    library = build_recorder(tmp_path / "build", compiler)

    def built(name, *arguments):
        execute([compiler, "-O2", "-g", *arguments, f"-Wl,--dynamic-linker={system}/ld-2.17.so", "-o", name], tmp_path)
        return tmp_path / name

    work = built("work", WORK, PROGRAMS / "main.c", *BOTH_MODELS)
    module = built("libwork.so", WORK, *BOTH_MODELS, "-shared", "-fPIC")
    opener = built("opener", PROGRAMS / "opener.c", "-D_GNU_SOURCE", "-ldl")
    ways = [([work], "LD_PRELOAD"), ([work], "ACC_PROFLIB"), ([opener, "now", module, "work", module], "LD_PRELOAD")]
    for number, (command, variable) in enumerate(ways):
        (folder := tmp_path / f"run{number}").mkdir()
        environment = {variable: library, "LD_LIBRARY_PATH": f"{system}:{tmp_path}/old/lib", **TWO_THREADS}
        assert OPENMP_OUTPUT + OPENACC_OUTPUT in execute(command, folder, environment).stdout
        assert os.listdir(folder) == ["trace.db"]
        assert recorded(folder) == expected()

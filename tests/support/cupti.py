"""NVIDIA's headers, the stand-in CUPTI and cuBLAS, and recording with device times on those or on a GPU."""

import ctypes
import os
import sysconfig
from functools import cache
from pathlib import Path

import pytest

from dualprof import capabilities
from tests.support import offload, profiling
from tests.support.toolchains import ROOT, build, clang_offload_flags, require

WHEELS = Path(sysconfig.get_path("platlib")) / "nvidia"
# CUDA 12's runtime wheel lacks crt/, which both versions' headers include.
_HEADERS = {12: ("cuda_cupti", "cuda_runtime", "cu13"), 13: ("cu13",)}
# Microseconds, for the kernels of functions with these names. The first four are what an H200 took.
KERNEL_TIMES = "brief=4470 lengthy=44300 gemm=2200 narrow=10000 wide=2000"
CLANG = "clang:"  # before a program's name, for clang's device code in place of GCC's


def on_drivers(*names):
    """Pairs of a driver and a name. clang's device code needs a download."""
    for name in names:
        yield pytest.param("standin", name, marks=[pytest.mark.optin] * name.startswith(CLANG))
        yield pytest.param("gpu", name, marks=pytest.mark.gpu)


def header_flags(version):
    return [flag for wheel in _HEADERS[version] for flag in ("-isystem", WHEELS / wheel / "include")]


def standin_cupti(version=13):
    first, *others = sorted((offload.STANDIN / "cupti").glob("*.c"))
    flags = (*header_flags(version), offload.standin_driver(), "-pthread", f"-Wl,-soname,libcupti.so.{version}")
    return build(first, "gcc", *others, "-D_GNU_SOURCE", "-Wall", *flags, shared=True)


def standin_cublas():
    source = offload.STANDIN / "cublas" / "cublas.c"
    return build(source, "gcc", offload.standin_driver(), "-Wl,-soname,libcublas.so.13", shared=True)


@cache
def real_cublas():
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    found = [*toolkit.glob("lib64/libcublas.so.1?"), *WHEELS.glob("*/lib/libcublas.so.1?")]
    for name in filter(None, (os.environ.get("CUBLAS"), "libcublas.so.13", "libcublas.so.12", *found)):
        try:
            ctypes.CDLL(str(name))
        except OSError:
            continue
        return str(name)
    return pytest.skip("needs cuBLAS; set CUBLAS to its path")


def environment(driver, version=13, **more):
    """For "standin" or "gpu"."""
    more = {"OMP_TARGET_OFFLOAD": "mandatory", **more}
    if driver == "gpu":
        return {**offload.device_environment(), "DUALPROF_CUPTI": os.environ.get("TEST_CUPTI", 1), **more}
    standins = {"DUALPROF_CUPTI": standin_cupti(version), "CUBLAS": standin_cublas(), "CUDA_STANDIN_H200": KERNEL_TIMES}
    return {**offload.standin_environment(), **standins, **more}


def record(driver, name, folder, *arguments, status=0, **more):
    """`name` is a program of offload.PROGRAMS."""
    folder.mkdir(exist_ok=True)
    return profiling.record([program(name), *arguments], folder, environment(driver, **more), status=status)


def run_alone(driver, name, folder, *arguments, status=0, **more):
    return profiling.execute([program(name), *arguments], folder, environment(driver, **more), status=status)


def program(name):
    if not name.startswith(CLANG):
        return offload.nvptx_program(name)
    if offload.PREBUILT.is_dir():
        return offload.prebuilt(name)
    clang_offload_flags()
    runtime = capabilities.find_library("libomptarget").parent
    return build(
        offload.PROGRAMS / name.removeprefix(CLANG),
        "clang",
        *("-fopenmp", "--offload-arch=sm_80,sm_90", f"--cuda-path={cuda_tools()}"),
        f"--libomptarget-nvptx-bc-path={runtime}",
        f"-Wl,--disable-new-dtags,-rpath,$ORIGIN/../llvm/lib:{runtime}",  # The first is for the pack.
    )


def nvcc_program(driver, optimization):
    """On a GPU it has CUDA's own runtime linked in, and else a stand-in for that."""
    if offload.PREBUILT.is_dir():
        return offload.prebuilt(f"nvcc{optimization}")
    cudart = build(offload.STANDIN / "cudart" / "cudart.c", "gcc", "-c", "-g0")  # NVIDIA's has no lines either.
    runtime = ["-cudart=none", cudart, offload.standin_driver().with_suffix("")]
    output = ROOT / "build" / f"launches-{driver}{optimization}"
    command = [cuda_tools() / "bin" / "nvcc", "-g", optimization, "-arch=sm_80", "-o", output]
    profiling.execute([*command, offload.PROGRAMS / "launches.cu", *runtime * (driver == "standin")], ROOT, timeout=280)
    return output


def cuda_tools():
    """nvcc, with its assembler and linker. LLVM 19 cannot load what those of CUDA 13 write."""
    folder = ROOT / "build" / "cuda-tools"
    if not (folder / "include").is_dir():
        require("micromamba")
        command = ["micromamba", "create", "-y", "-c", "conda-forge", "--prefix", folder, "cuda-nvcc-impl=12.6"]
        profiling.execute(command, ROOT, timeout=280)
        (folder / "include").mkdir(exist_ok=True)  # clang takes no folder without it for a toolkit.
    return folder


def printed(done, name):
    """The numbers of the lines "NAME NUMBER"."""
    return [int(line.split()[1]) for line in done.stdout.splitlines() if line.startswith(name)]

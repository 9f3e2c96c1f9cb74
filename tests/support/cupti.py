"""NVIDIA's headers, the stand-in CUPTI and cuBLAS, and recording with device times on those or on a GPU."""

import ctypes
import os
import sysconfig
from functools import cache
from pathlib import Path

import pytest

from tests.support import offload, profiling
from tests.support.toolchains import build

WHEELS = Path(sysconfig.get_path("platlib")) / "nvidia"
# CUDA 12's runtime wheel lacks crt/, which both versions' headers include.
_HEADERS = {12: ("cuda_cupti", "cuda_runtime", "cu13"), 13: ("cu13",)}
# Microseconds, for the kernels of functions with these names. The first four are what an H200 took.
KERNEL_TIMES = "brief=4470 lengthy=44300 gemm=2200 narrow=10000 wide=2000"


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
    if driver == "gpu":
        return {**offload.device_environment(), "DUALPROF_CUPTI": os.environ.get("TEST_CUPTI", 1), **more}
    standins = {"DUALPROF_CUPTI": standin_cupti(version), "CUBLAS": standin_cublas(), "CUDA_STANDIN_H200": KERNEL_TIMES}
    return {**offload.standin_environment(), **standins, **more}


def record(driver, name, folder, *arguments, status=0, **more):
    """`name` is a program of offload.PROGRAMS, with "clang:" before it for clang's device code."""
    folder.mkdir(exist_ok=True)
    return profiling.record([program(name), *arguments], folder, environment(driver, **more), status=status)


def run_alone(driver, name, folder, *arguments, status=0, **more):
    return profiling.execute([program(name), *arguments], folder, environment(driver, **more), status=status)


def program(name):
    return offload.nvptx_program(name)


def printed(done, name):
    """The numbers of the lines "NAME NUMBER"."""
    return [int(line.split()[1]) for line in done.stdout.splitlines() if line.startswith(name)]

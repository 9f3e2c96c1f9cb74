"""Compile test programs once, and find their marked lines."""

import fcntl
import hashlib
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from dualprof import capabilities

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / "build" / "test-programs"

_DRIVERS = {
    "gcc": {".c": "gcc", ".cc": "g++", ".cpp": "g++", ".f": "gfortran", ".f90": "gfortran"},
    "clang": {".c": "clang", ".cc": "clang++", ".cpp": "clang++", ".f": "flang", ".f90": "flang"},
}
_LOCAL_INCLUDE = re.compile(rb"""^\s*#?\s*include\s*["'<]([^"'>\n]+)""", re.MULTILINE)


def require(capability):
    """Skip the test unless `capabilities.has(capability)`. In CI only a GPU may be missing; the rest fails."""
    if capabilities.has(capability):
        return
    if os.environ.get("CI") == "true" and capability != "gpu":
        pytest.fail(f"{capability} is missing, and CI may not skip it: add it to scripts/packages.txt", pytrace=False)
    pytest.skip(f"needs {capability}")


def clang_offload_flags():
    """Flags for `build(source, "clang", ...)` that run target regions on clang's host device. They include -fopenmp."""
    require("clang-offload")
    return capabilities.clang_host_offload_flags()


def gcc_nvptx_flags():
    """Flags for `build(source, "gcc", "-fopenacc", ...)` that offload to NVIDIA's driver."""
    require("gcc-nvptx")
    return capabilities.gcc_nvptx_flags()


def build(source, compiler, *flags, shared=False):
    """Compile `source` with "gcc" or "clang" at -O2 -g, and return the program, library or (with -c) object.

    Flags follow the source, so they can override the defaults and name libraries or more sources. Pass -fopenmp or
    -fopenacc yourself. Other tests get the same file: copy it before changing it.
    """
    source = Path(source).resolve()
    flags = [str(flag) for flag in flags]
    driver = _DRIVERS[compiler][source.suffix.lower()]
    require(driver)
    command = [str(capabilities.find_compiler(driver)), "-O2", "-g", str(source), *flags]
    if compiler == "gcc" and not any(flag.startswith("-foffload=") for flag in flags):
        command.append("-foffload=disable")
    if shared:
        command += ["-shared", "-fPIC"]
    name = f"{source.stem}.o" if "-c" in flags else f"lib{source.stem}.so" if shared else source.stem
    output = CACHE / _fingerprint(command) / name
    if driver in ("gfortran", "flang"):
        command.append(f"-J{output.parent}")
    _compile_once(command, output)
    return output


def line_of(source, marker):
    """The number of the one line of `source` that ends in a `// @marker` or `! @marker` comment."""
    pattern = re.compile(rf"(//|!|#)\s*(@\S+\s+)*@{re.escape(marker)}(\s+@\S+)*\s*$")
    lines = [number for number, text in enumerate(Path(source).read_text().split("\n"), 1) if pattern.search(text)]
    assert len(lines) == 1, f"{source} marks {len(lines)} lines with @{marker}"
    return lines[0]


def _fingerprint(command):
    driver, *arguments = command
    folders = [ROOT / argument[2:] for argument in arguments if argument.startswith("-I")]
    inputs = {}
    for argument in arguments:
        _read_with_includes(ROOT / argument, folders, inputs)
    digest = hashlib.sha256(repr((command, os.stat(driver).st_mtime_ns)).encode())
    for path, content in inputs.items():  # A source that is younger than its program is not read for lines.
        digest.update(hashlib.sha256(content).digest() + str(path.stat().st_mtime_ns).encode())
    return digest.hexdigest()[:20]


def _read_with_includes(path, folders, inputs):
    if not os.path.isfile(path) or path.resolve() in inputs:
        return
    content = inputs[path.resolve()] = path.read_bytes()
    for name in _LOCAL_INCLUDE.findall(content):
        for folder in (path.parent, *folders):
            _read_with_includes(folder / os.fsdecode(name), folders, inputs)


def _compile_once(command, output):
    output.parent.mkdir(parents=True, exist_ok=True)
    finished = output.parent / ".finished"
    with open(output.parent / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if finished.exists() and output.exists():
            return
        command = [*command, "-o", str(output)]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            pytest.fail(f"{shlex.join(command)}\n{done.stdout}{done.stderr}", pytrace=False)
        finished.touch()

"""Kokkos itself, with its OpenMP back end. KOKKOS_SOURCE names a source tree to use in place of Debian's."""

import os
import re
from pathlib import Path

import pytest

from tests.support.callers import PROGRAMS, callers, program, tool, unchanged_run
from tests.support.profiling import execute
from tests.support.toolchains import line_of

pytestmark = [pytest.mark.optin, pytest.mark.timeout(1800)]
SOURCE = PROGRAMS / "kokkos_kernels.cpp"
KERNELS = {(line_of(SOURCE, label), label): count for label, count in {"fill": 10, "smooth": 5, "add": 2}.items()}


def debians_source(folder):
    """Debian has it as a part of Trilinos. The system's lists may name no sources, so this has its own."""
    listing = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"]
    archive = re.search(r"^\S+/debian/? [a-z]+$", execute(listing, folder).stdout, re.MULTILINE)[0]
    (folder / "lists" / "partial").mkdir(parents=True)
    (folder / "sources.list").write_text(f"deb-src {archive} main\n")
    places = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none", "State::Lists": "lists", "Cache": "lists"}
    apt = ["apt-get", *(f"-oDir::{key}={folder / name}" for key, name in places.items())]
    execute([*apt, "update"], folder, timeout=600)
    execute([*apt, "source", "--download-only", "trilinos"], folder, timeout=600)
    [tarball] = folder.glob("trilinos_*.orig.tar.*z")
    execute(["tar", "-xf", tarball, "--strip-components=2", "--wildcards", "*/packages/kokkos/*"], folder, timeout=600)
    return folder / "kokkos"


@pytest.fixture(scope="module")
def kokkos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kokkos")
    source = Path(os.environ.get("KOKKOS_SOURCE") or debians_source(folder))
    settings = {
        "Kokkos_ENABLE_OPENMP": "ON",
        "CMAKE_CXX_STANDARD": 17,
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_FLAGS_RELEASE": "-O0 -ffunction-sections",
        "CMAKE_POSITION_INDEPENDENT_CODE": "ON",
        "CMAKE_INSTALL_PREFIX": folder,
        "CMAKE_INSTALL_LIBDIR": "lib",
    }
    execute(
        ["cmake", "-S", source, "-B", "build", *(f"-D{key}={value}" for key, value in settings.items())],
        folder,
        timeout=600,
    )
    execute(["cmake", "--build", "build", "--target", "install"], folder, timeout=1500)
    archive = folder / "lib" / "libkokkoscore.a"
    whole = ["-Wl,--whole-archive", archive, "-Wl,--no-whole-archive"]
    execute(["g++", "-shared", "-fopenmp", *whole, "-o", folder / "lib" / "libkokkos.so"], folder)
    return folder


def kernels(kokkos, *flags, library="libkokkoscore.a"):
    return program(SOURCE.name, "gcc", "-std=c++17", f"-I{kokkos}/include", kokkos / "lib" / library, *flags)


def labelled(found):
    return {key: count for key, count in callers(found).items() if key[1] and not key[1].startswith("Kokkos::")}


@pytest.mark.parametrize(("level", "library"), [("-O2", "libkokkoscore.a"), ("-O0", "libkokkos.so")])
def test_three_kernels_show_by_label_and_line(kokkos, level, library, tmp_path):
    found, _ = unchanged_run([kernels(kokkos, level, library=library)], tmp_path)
    assert labelled(found) == KERNELS
    assert [row.line for row in found.constructs if row.name == "steps"] == [line_of(SOURCE, "steps")]
    first = next(finding for finding in found.findings if finding.kind == "imbalance")
    assert (first.file, first.line, first.name) == (str(SOURCE), line_of(SOURCE, "smooth"), "smooth")


def test_the_users_tool_keeps_working(kokkos, tmp_path):
    found, output = unchanged_run([kernels(kokkos, "-O2"), f"--kokkos-tools-library={tool()}"], tmp_path)
    assert output.count("tool: smooth begins") == 5
    # It watches fences and no reductions, so a callback for those would show it more fences.
    assert labelled(found) == {key: count for key, count in KERNELS.items() if key[1] != "add"}
    assert callers(found)[line_of(SOURCE, "add"), None] == 2


def test_the_programs_callbacks_keep_working(kokkos, tmp_path):
    _, output = unchanged_run([kernels(kokkos, "-O2"), "own"], tmp_path)
    assert output.count("own tool: smooth") == 5

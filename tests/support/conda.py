"""Compilers from conda-forge, for tests that may download."""

from tests.support.profiling import execute
from tests.support.toolchains import require

TARGET = "x86_64-conda-linux-gnu"


def install_gcc(prefix, version, *packages):
    """Gives the driver."""
    require("micromamba")
    command = ["micromamba", "create", "-y", "-c", "conda-forge", "--prefix", prefix, f"gcc_impl_linux-64={version}"]
    execute([*command, *packages], prefix.parent, timeout=800)
    return prefix / "bin" / f"{TARGET}-gcc"

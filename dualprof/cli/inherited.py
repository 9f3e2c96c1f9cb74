"""What the command was started with, before csrc/launch and Python changed it. `run` imports this, so it is light."""

import os

_HELD = "DUALPROF_HELD_"
_IGNORED = "DUALPROF_IGNORED_SIGNALS"
_SET_HERE = ("LC_CTYPE", "OPENBLAS_NUM_THREADS")  # by Python in the C locale, and by our commands
_SHELLS = ("sh", "bash", "dash", "ash", "ksh", "mksh", "zsh")


def held_variables() -> dict[str, str]:
    """Those that the launcher kept from this interpreter."""
    return {name.removeprefix(_HELD): value for name, value in os.environ.items() if name.startswith(_HELD)}


def original_environment() -> dict[str, str]:
    environment = {name.removeprefix(_HELD): value for name, value in os.environ.items() if name and name != _IGNORED}
    for name in (name for name in _SET_HERE if name in os.environ):
        with open("/proc/self/environ", "rb") as file:
            given = [entry for entry in os.fsdecode(file.read()).split("\0") if entry.startswith(f"{name}=")]
        if given:
            environment[name] = given[0].partition("=")[2]
        else:
            del environment[name]
    return environment | held_variables()


def was_ignored(signal: int) -> bool:
    """For SIGPIPE and SIGXFSZ, which Python ignores for itself."""
    return bool(int(os.environ.get(_IGNORED) or _ignored_by_shell(), 16) >> (signal - 1) & 1)


def _ignored_by_shell() -> bytes:
    """`python -m dualprof` has no launcher to tell it, but a shell passes on what it ignores itself."""
    parent = f"/proc/{os.getppid()}"
    try:
        with open(f"{parent}/status", "rb") as file:
            mask = file.read().partition(b"SigIgn:")[2][:17]
        return mask if mask and os.path.basename(os.readlink(f"{parent}/exe")) in _SHELLS else b"0"
    except OSError:
        return b"0"

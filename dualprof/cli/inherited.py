"""What the command was started with, before csrc/launch and Python changed it. `run` imports this, so it is light."""

import os

_HELD = "DUALPROF_HELD_"
_IGNORED = "DUALPROF_IGNORED_SIGNALS"
_SHELLS = ("sh", "bash", "dash", "ash", "ksh", "mksh", "zsh")


def held_variables() -> dict[str, str]:
    """Those that the launcher kept from this interpreter."""
    return {name.removeprefix(_HELD): value for name, value in os.environ.items() if name.startswith(_HELD)}


def original_environment() -> dict[str, str]:
    environment = {name.removeprefix(_HELD): value for name, value in os.environ.items() if name and name != _IGNORED}
    environment.update(held_variables())
    if "LC_CTYPE" in environment:  # In the C locale Python sets it for itself.
        with open("/proc/self/environ", "rb") as file:
            given = [entry[9:] for entry in file.read().split(b"\0") if entry.startswith(b"LC_CTYPE=")]
        if given:
            environment["LC_CTYPE"] = os.fsdecode(given[0])
        else:
            del environment["LC_CTYPE"]
    return environment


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

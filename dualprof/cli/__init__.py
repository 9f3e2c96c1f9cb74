"""The `dualprof` command. This is the one place where errors become exit statuses."""

import errno
import os
import sys

from dualprof.cli.inherited import held_variables
from dualprof.errors import DualprofError, memory_limit, out_of_memory
from dualprof.quoting import printable

UNUSABLE_INPUT = 2
INTERRUPTED = 130
# How the loader, threads and C++ say that they got no memory.
_ALLOCATION_FAILURES = ("failed to map segment", "cannot map zero-fill", "annot allocate", "new thread", "bad_alloc")


def main() -> int:
    try:
        return _execute(sys.argv[1:])
    except Exception as error:
        _drop_output()
        if sys.stderr:
            print(f"dualprof: {printable(_describe(error))}", file=sys.stderr)
        return UNUSABLE_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED


def _execute(arguments: list[str]) -> int:
    if arguments[:1] == ["run"]:
        from dualprof.cli.run import run

        return run(arguments[1:])
    # Nothing here uses BLAS, whose threads each take address space as NumPy loads.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from dualprof.cli.limits import watched
    from dualprof.cli.parser import dispatch
    from dualprof.cli.pipes import reader_may_leave
    from dualprof.reports.stopping import stoppable

    # Python gives None for a closed stream, and `print` would then send warnings to stdout.
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    with watched(), reader_may_leave(), stoppable():
        return dispatch(arguments)
    return 0


def _drop_output() -> None:
    """Python would try again at its exit to write what is left, and complain."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _is_lack_of_memory(error: Exception) -> bool:
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    if isinstance(error, DualprofError) or not memory_limit():
        return False
    # Compiled modules that run out as they load often lose the cause.
    return isinstance(error, SystemError) or any(words in str(error) for words in _ALLOCATION_FAILURES)


def _describe(error: Exception) -> str:
    if _is_lack_of_memory(error):
        return str(out_of_memory())
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, DualprofError | OSError) else _describe_own_fault(error)


def _describe_own_fault(error: Exception) -> str:
    """Left to Python it would give status 1, which scripts take for a regression that `diff` found."""
    if sys.flags.dev_mode or held_variables().get("PYTHONDEVMODE"):
        raise error
    return f"internal error, {error!r:.200}; please report it with what the command prints under PYTHONDEVMODE=1"

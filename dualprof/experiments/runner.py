"""Runs a program again and again, within a budget, and leaves nothing of it running."""

import math
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import IO

from attrs import frozen

from dualprof.attach import attach
from dualprof.errors import DualprofError
from dualprof.experiments.launchers import forwarding, refuse_as_rank
from dualprof.experiments.same_input import SameInput
from dualprof.units import duration

Say = Callable[[str], None]
"""Takes a line of progress."""

_HUNG_TIMES, _HUNG_AFTER_NS = 10, 60 * 10**9
_FOR_OURSELVES_NS = 2 * 10**9  # of the budget: to start, and to print the result
_GRACE_S = 2  # for a launcher to end its ranks
_KEPT_OUTPUT = 1 << 17


class OutOfBudgetError(Exception):
    """No further run fits, or the one in progress was ended."""


@frozen
class Outcome:
    wall_ns: int
    status: int = 0  # negative for a signal
    timed_out: bool = False
    user_ns: int = 0  # these three are of its processes on this host
    kernel_ns: int = 0
    page_faults: int = 0
    output: str = ""  # of a long one, the start and the end
    errors: str = ""

    @property
    def failure(self) -> str | None:
        """What the program did, to follow its name."""
        if self.timed_out:
            return f"was still running after {duration(self.wall_ns)}, and was ended"
        if not self.status:
            return None
        how = f"exited with status {self.status}"
        if self.status < 0:
            how = f"was killed by signal {-self.status} ({signal.strsignal(-self.status)})"
        lines = [line.strip() for line in self.errors.splitlines() if any(map(str.isalpha, line))]
        return f"{how}: {lines[-1][:200]}" if lines else how


class Runner:
    def __init__(
        self,
        ours: str,
        command: Sequence[str],
        environment: Mapping[str, str],
        *,
        budget_ns: int | None = None,
        timeout_ns: int | None = None,
        stdin: int | None = None,
        say: Say = lambda line: None,
    ) -> None:
        """`ours` is our own command, for messages."""
        if isinstance(command, str) or not command:
            raise TypeError('the command is a list of words, such as ["./app", "input"]')
        self.command, self.environment, self.say = tuple(map(os.fspath, command)), environment, say
        self.budget_ns, self._timeout_ns, self._input = budget_ns, timeout_ns, SameInput(stdin)
        self._started_ns, self._longest_ns = time.monotonic_ns(), 0
        refuse_as_rank(environment, ours, self.command)
        _check_program(self.command[0], environment)

    @property
    def left_ns(self) -> float:
        budget_ns = self.budget_ns or math.inf
        return budget_ns - min(budget_ns / 20, _FOR_OURSELVES_NS) - (time.monotonic_ns() - self._started_ns)

    def announce(self, how_often: str) -> None:
        within = f", for at most {duration(self.budget_ns)}" if self.budget_ns else ""
        self.say(f"`{shlex.join(self.command)}` will run {how_often}{within}, and write its files each time")

    def recording(self, group: str | None) -> dict[str, str]:
        """The settings that record one run."""
        attached = dict(self.environment)
        attach(attached, group)
        ours = {name for name in attached if name.startswith("DUALPROF_")}
        changed = {
            name: value for name, value in attached.items() if name in ours or value != self.environment.get(name)
        }
        return {"DUALPROF_QUIET": "1", **changed}

    def run(
        self, settings: Mapping[str, str], *, expected_ns: float = 0, limit_ns: float = math.inf, capture: bool = True
    ) -> Outcome:
        """It starts only if the budget has `expected_ns` left."""
        environment = {**self.environment, **settings}
        command = forwarding(self.command, environment, settings)
        if self.left_ns <= expected_ns:
            raise OutOfBudgetError
        hung_ns = _HUNG_TIMES * self._longest_ns + _HUNG_AFTER_NS if self._longest_ns else math.inf
        limit_ns, left_ns = min(limit_ns, self._timeout_ns or hung_ns), self.left_ns
        with ExitStack() as stack:
            output, errors = (stack.enter_context(tempfile.TemporaryFile()) if capture else None for _ in range(2))
            stdin = stack.enter_context(self._input.for_run())
            outcome = _execute(command, environment, stdin, output, errors, min(limit_ns, left_ns))
        if outcome.timed_out and left_ns < limit_ns:
            raise OutOfBudgetError
        if not outcome.failure:
            self._longest_ns = max(self._longest_ns, outcome.wall_ns)
        return outcome


def _check_program(program: str, environment: Mapping[str, str]) -> None:
    if shutil.which(program, path=environment.get("PATH")):
        return
    if "/" in program and os.path.exists(program):
        raise DualprofError(f"{program}: cannot be run: it is no executable file")
    hint = f"; did you mean {shlex.quote(f'./{program}')}?" if os.path.isfile(program) else ""
    raise DualprofError(
        f"{program}: command not found{'; set variables before `dualprof`' if '=' in program else hint}"
    )


def _execute(
    command: Sequence[str],
    environment: Mapping[str, str],
    stdin: int,
    output: IO[bytes] | None,
    errors: IO[bytes] | None,
    limit_ns: float,
) -> Outcome:
    try:
        # In a process group of its own, all that it starts can be ended with it.
        process = subprocess.Popen(
            command, env=environment, stdin=stdin, stdout=output, stderr=errors, preexec_fn=os.setpgrp
        )
    except OSError as error:
        raise DualprofError(f"{command[0]}: cannot be run: {error.strerror}") from error
    started_ns, has_ended, ended_ns = time.monotonic_ns(), threading.Event(), list[int]()

    def wait() -> None:
        with suppress(ChildProcessError):
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # Until it is reaped, its group stays ours.
        ended_ns.append(time.monotonic_ns())
        has_ended.set()

    try:
        threading.Thread(target=wait, daemon=True).start()
        timed_out = not has_ended.wait(None if math.isinf(limit_ns) else limit_ns / 1e9)
        wall_ns = (time.monotonic_ns() if timed_out else ended_ns[0]) - started_ns
    finally:
        for number in () if has_ended.is_set() else (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, number)
            has_ended.wait(_GRACE_S)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    times = round(usage.ru_utime * 1e9), round(usage.ru_stime * 1e9)
    texts = _ends_of(output), _ends_of(errors)
    return Outcome(wall_ns, process.returncode, timed_out, *times, usage.ru_minflt + usage.ru_majflt, *texts)


def _ends_of(file: IO[bytes] | None) -> str:
    if not file:
        return ""
    length, size = os.fstat(file.fileno()).st_size, _KEPT_OUTPUT
    if length <= 2 * size:
        return os.pread(file.fileno(), length, 0).decode(errors="replace")
    start, end = (os.pread(file.fileno(), size, offset).decode(errors="replace") for offset in (0, length - size))
    return start.rpartition("\n")[0] + "\n" + end.partition("\n")[2]

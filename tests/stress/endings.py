"""How a program ends. Each function adds the last statements of `main`."""

import signal

from tests.stress.constructs import work
from tests.stress.program import counted


def _status(program):
    program.status = program.random.choice([0, 0, 1, 42])
    return program.status


def _dies(program, number, helper, *arguments):
    program.status = -number
    program.may_warn.add("unfinished")
    program.call(helper, *arguments)


def _on_another_thread(program, helper):
    code = work(program)
    program.call(helper, code, _status(program))
    program.expect("last", code)


def returns(program):
    program.main.append(f"return {_status(program)};")


def exits_in_region(program):
    directive = counted(f"#pragma omp parallel num_threads({program.random.randint(1, 3)})", parallel=1)
    code = program.function(directive, f"exit_from_team({_status(program)});")
    program.counts += code.counts
    program.may_warn.add("unfinished")
    program.call(code.name)


def exits_in_thread(program):
    _on_another_thread(program, "exit_from_thread")


def outlives_main(program):
    _on_another_thread(program, "outlive_main")


def exits_at_once(program):
    program.call("end_by_underscore_exit", _status(program))


def exits_quickly(program):
    program.call("end_by_quick_exit", _status(program))


def aborts(program):
    _dies(program, signal.SIGABRT, "end_by_abort")


def faults(program):
    _dies(program, signal.SIGSEGV, "end_by_fault")


def is_killed(program):
    number = program.random.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGPIPE, signal.SIGXFSZ])
    _dies(program, number, "end_by_signal", int(number))


def leaves_alarm(program):
    program.call("leave_alarm")
    returns(program)


def leaves_watchdog(program):
    program.call("leave_watchdog")
    returns(program)


ENDINGS = (
    *(returns, returns, returns, exits_in_region, exits_in_thread, outlives_main, exits_at_once, exits_quickly),
    *(aborts, faults, is_killed, leaves_alarm, leaves_watchdog),
)

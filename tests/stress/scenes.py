"""What a program does around its constructs. A scene adds a call to `main`, and returns the code that will have run."""

from collections import Counter

from tests.stress import constructs
from tests.stress.building import PLUGIN, plugin
from tests.stress.constructs import Scope, work
from tests.stress.program import Code, counted
from tests.support.toolchains import line_of

# What may be said when the library is denied a descriptor, memory or room for its files.
SHORTAGE = {"storage", "timeline_cut", "totals_lost", "empty"}


def _around(program, helper, *arguments, **options):
    code = work(program, **options)
    program.call(helper, code, *arguments)
    return [code]


def plain(program):
    code = work(program)
    program.call(code.name)
    return [code]


def busy_team(program):
    code = program.function(counted("#pragma omp parallel num_threads(2)", parallel=1), "burn(5000);")
    program.call(code.name)
    return [code]


def openacc(program):
    count = program.random.randint(1, 20)
    code = program.function(f"for (int i = 0; i < {count}; i++)", constructs.openacc(program) * count, work(program))
    program.call(code.name)
    return [code]


def small_stacks(program):
    count = program.random.randint(1, 3)
    (code,) = _around(program, "in_threads", count, program.random.choice([32, 64, 128]))
    return [code * count]


def cancelled_thread(program):
    return _around(program, "with_cancellation_pending", widest=1, flooding=True)


def nearly_full_stack(program):
    return _around(program, "with_stack_nearly_full", program.random.choice([512, 1024, 2048]))


def _child(program, ending):
    program.expect("child", *_around(program, "in_child", ending, program.random.randrange(100)))
    return []


def child_exits(program):
    return _child(program, "BY_EXIT")


def child_exits_at_once(program):
    return _child(program, "BY_UNDERSCORE_EXIT")


def child_execs(program):
    _child(program, "BY_EXEC")
    program.after_exec = program.after_exec or work(program)
    program.expect("after_exec", program.after_exec)
    program.may_warn.add("unfinished")
    return []


def _timer(program, in_handler):
    calls = program.random.randint(10, 60)
    done = _around(program, "with_timer", in_handler, calls, program.random.randrange(2), widest=2, flooding=True)
    return [*done, in_handler * calls]


def handler_returns(program):
    return _timer(program, program.function())


def handler_opens_range(program):
    in_handler = constructs.in_range(program, "burn(1);")
    program.may_warn.add("signal_handler")
    program.in_handlers |= set(in_handler.counts)
    return _timer(program, in_handler)


def handler_jumps(program):
    """New names keep the library on its slow paths. A jump may leave a range open."""
    ranges = program.function(
        "static unsigned turn;",
        "char name[] = {(char)('a' + turn / 26 % 26), (char)('a' + turn % 26), 0};",
        "turn++;",
        counted("dualprof_range_begin(name);", range=1),
        "dualprof_range_end();",
        adds=False,  # Nobody knows how often it runs.
    )
    program.uncounted |= set(ranges.counts)
    program.may_warn.add("interrupted")
    program.call("jump_out_of", ranges, program.random.randint(5, 40), program.random.randrange(2))
    return plain(program)


def own_profiler(program):
    return _around(program, "with_own_profiler")


def own_sigurg(program):
    return _around(program, "with_own_sigurg")


def awaited_signals(program):
    how = program.random.choice(["BY_SIGWAIT", "BY_SIGTIMEDWAIT", "BY_SIGNALFD"])
    return _around(program, "with_signals_awaited", how)


def small_alternate_stack(program):
    return _around(program, "with_small_alternate_stack")


def sleeps(program):
    return _around(program, "beside_sleeper")


def held_errno(program):
    """Without a team, since a runtime's own waits may set errno."""
    return _around(program, "holding_errno", program.random.randint(1, 120), widest=1, flooding=True)


def held_float_flags(program):
    return _around(program, "holding_float_flags", program.random.randrange(2), flooding=True)


def reloaded_plugin(program):
    loads = program.random.randint(2, 15)
    one_call = Code("", 2, Counter({("parallel", PLUGIN.name, line_of(PLUGIN, "region")): 1}))
    return [*_around(program, "with_plugin", f'"{plugin(program.compiler)}"', loads), one_call * loads]


def closed_streams(program):
    first, last = sorted(program.random.choices(range(3), k=2))
    return _around(program, "with_streams_closed", first, last, widest=2, flooding=True)


def expected_descriptors(program):
    return _around(program, "expecting_descriptors", widest=2, flooding=True)


def closed_range(program):
    return _around(program, "after_close_range", flooding=True)


def descriptor_limit(program):
    program.may_warn |= {"timeline_gap", "damaged", *SHORTAGE}
    return _around(program, "without_descriptors", flooding=True)


def process_limit(program):
    return _around(program, "without_new_processes", widest=1, flooding=True)


def file_size_limit(program):
    program.may_warn |= SHORTAGE
    return _around(program, "with_file_size", program.random.choice([0, 1 << 15, 1 << 19]), flooding=True)


def address_space_limit(program):
    """A program's first range allocates, so that one is on the main thread."""
    threads = program.random.randint(3, 8)
    first = constructs.in_range(program, "")
    program.call(first.name)
    code = constructs.flood(program, Scope(widest=threads))
    program.call("with_address_space", code, threads)
    return [first, code]


SCENES = (
    *(plain, openacc, small_stacks, cancelled_thread, nearly_full_stack),
    *(child_exits, child_exits_at_once, child_execs),
    *(handler_returns, handler_opens_range, handler_jumps),
    *(own_profiler, own_sigurg, awaited_signals, small_alternate_stack, sleeps),
    *(held_errno, held_float_flags, reloaded_plugin),
    *(closed_streams, expected_descriptors, closed_range),
    *(descriptor_limit, process_limit, file_size_limit, address_space_limit),
)

"""What a program sets up first and keeps to its end, so that it holds in every scene and at the exit."""

from tests.stress.scenes import SHORTAGE


def counted_children(program):
    program.call("count_children")


def blocked_signals(program):
    program.call("block_all_signals")


def float_traps(program):
    program.call("trap_floats")


def lasting_file_size_limit(program):
    program.may_warn |= SHORTAGE
    program.call("limit_file_size", program.random.choice([1 << 15, 1 << 18, 1 << 20]))


# Each with the share of programs that have it.
CONDITIONS = {counted_children: 0.3, blocked_signals: 0.1, float_traps: 0.1, lasting_file_size_limit: 0.06}

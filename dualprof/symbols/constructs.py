"""Which directives make which calls into a runtime."""

import re
from collections.abc import Callable
from enum import Enum, auto
from functools import cache

from attrs import frozen

from dualprof.symbols.source import Directive


class Trust(Enum):
    """What the line table says about a call."""

    OWN_LINE = auto()  # the compiler gives it its directive's line
    SOMETIMES = auto()  # it may just have the line of the code before it
    END = auto()  # likewise, and it closes its construct, so the directive is above that line


@frozen
class Kind:
    callees: str  # a pattern for the entry points
    names: str  # a pattern for the model and name of the directives
    trust: Trust
    condition: Callable[[Directive], bool] = lambda _: True

    @property
    def one_call_each(self) -> bool:
        """clang marks the calls that it merges with line 0, and its kinds here are too wide to count by."""
        return self.callees.startswith("GO")

    def made_by(self, directive: Directive) -> bool:
        name = " ".join((directive.model, *directive.words))
        return bool(re.fullmatch(self.names, name)) and self.condition(directive)


def _is_scheduled_by_runtime(loop: Directive) -> bool:
    return bool(
        re.search(r"schedule\s*\([^)]*(?:dynamic|guided|runtime)|\bordered\b|\(\s*(?:task|inscan)", loop.clauses)
    )


def _ends_in_plain_barrier(directive: Directive) -> bool:
    return "nowait" not in directive.clauses and not _is_scheduled_by_runtime(directive)


_LOOP = r"omp (?!end|cancel)(.* )?for( simd)?"
_SECTIONS = r"omp (parallel )?sections"
_PARALLEL = r"omp (?!end|cancel)(.* )?(parallel|loop)( .*)?"
_TARGET = r"omp target(?! data| enter| exit| update).*"
_TASK = r"omp (?!end)(.* )?(task|taskloop)( simd)?"
_COMPUTE = r"acc (parallel|kernels|serial)( loop)?"
_WORKSHARING = r"omp (.* )?(for|sections|distribute|loop)( .*)?"
_TEAMS = r"omp (target )?teams.*"

BODY = Kind("", "|".join((_PARALLEL, _TARGET, _TASK, _COMPUTE, _TEAMS)), Trust.OWN_LINE)
BARRIER = Kind(
    r"GOMP_barrier.*", r"omp (barrier|for|for simd|single|workshare|scope)", Trust.END, _ends_in_plain_barrier
)
SINGLE = Kind(r"GOMP_single_.*start", r"omp (single|(parallel )?workshare)", Trust.SOMETIMES)
ENDLESS_SINGLE = "GOMP_single_start"  # no call marks its end, so only a barrier right after it shows that
ROUTINE = Kind(r"(omp|ompx|acc|kmp|llvm_omp|mpi|P?MPI)_.*", "", Trust.OWN_LINE)
UNKNOWN = Kind(r".*", r".*", Trust.SOMETIMES)

# The first that matches counts.
_KINDS = (
    Kind(r"GOMP_(critical|critical_name)_start|__kmpc_critical.*", r"omp critical", Trust.OWN_LINE),
    Kind(r"GOMP_(critical|critical_name)_end", r"omp critical", Trust.END),
    Kind(r"GOMP_taskwait_depend.*", r"omp taskwait", Trust.SOMETIMES, lambda wait: "depend" in wait.clauses),
    Kind(r"GOMP_taskwait", r"omp taskwait", Trust.OWN_LINE, lambda wait: "depend" not in wait.clauses),
    Kind(r"GOMP_taskyield", r"omp taskyield", Trust.OWN_LINE),
    Kind(r"GOMP_taskgroup_start", r"omp taskgroup", Trust.SOMETIMES),
    Kind(r"GOMP_taskgroup_end", r"omp taskgroup", Trust.END),
    Kind(r"GOMP_task|GOMP_taskloop.*", _TASK, Trust.SOMETIMES),
    Kind(r"GOMP_parallel.*", _PARALLEL, Trust.SOMETIMES),
    Kind(r"GOMP_teams.*", _TEAMS, Trust.SOMETIMES),
    Kind(
        r"GOMP_loop_end(_cancel)?",
        _LOOP,
        Trust.END,
        lambda loop: _is_scheduled_by_runtime(loop) and "nowait" not in loop.clauses,
    ),
    Kind(r"GOMP_loop_.*start", _LOOP, Trust.SOMETIMES, _is_scheduled_by_runtime),
    Kind(r"GOMP_loop_.*", _LOOP, Trust.END, _is_scheduled_by_runtime),
    Kind(r"GOMP_sections2?_start", _SECTIONS, Trust.SOMETIMES),
    Kind(r"GOMP_sections_end(_cancel)?", _SECTIONS, Trust.END, lambda sections: "nowait" not in sections.clauses),
    Kind(r"GOMP_sections_.*", _SECTIONS, Trust.END),
    SINGLE,
    Kind(r"GOMP_ordered_start|GOMP_doacross_.*", r"omp ordered.*", Trust.SOMETIMES),
    Kind(r"GOMP_ordered_end", r"omp ordered.*", Trust.END),
    Kind(r"GOMP_target_data.*", r"omp target data", Trust.OWN_LINE),
    Kind(r"GOMP_target_end_data", r"omp target data", Trust.END),
    Kind(r"GOMP_target_update.*", r"omp target update", Trust.OWN_LINE),
    Kind(r"GOMP_target_enter_exit_data", r"omp target (enter|exit) data", Trust.OWN_LINE),
    Kind(r"GOMP_target(_ext)?", _TARGET, Trust.OWN_LINE),
    Kind(r"GOACC_parallel.*", _COMPUTE, Trust.OWN_LINE),
    Kind(r"GOACC_data_start", r"acc (data|host_data|declare|kernels.*)", Trust.OWN_LINE),
    Kind(r"GOACC_data_end", r"acc (data|host_data)", Trust.END),
    Kind(r"GOACC_(enter|exit|enter_exit)_data", r"acc (enter|exit) data", Trust.OWN_LINE),
    Kind(r"GOACC_update", r"acc update", Trust.OWN_LINE),
    Kind(r"GOACC_wait", r"acc wait", Trust.OWN_LINE),
    Kind(r"__tgt_target_data_begin.*", r"omp target (enter )?data", Trust.SOMETIMES),
    Kind(r"__tgt_target_data_end.*", r"omp target (exit )?data", Trust.END),
    Kind(r"__tgt_target_data_update.*", r"omp target update", Trust.SOMETIMES),
    Kind(r"__tgt_target.*", _TARGET, Trust.SOMETIMES),
    Kind(r"__kmpc_(for_static|dispatch)_init.*", _WORKSHARING, Trust.OWN_LINE),
    Kind(r"__kmpc_(for_static|dispatch)_.*", _WORKSHARING, Trust.OWN_LINE),
    Kind(r"__kmpc_end_.*", r"omp .*", Trust.END),
    Kind(r"__kmpc_.*", r"omp .*", Trust.OWN_LINE),
    BARRIER,
    ROUTINE,
)


@cache
def kind_of(callee: str) -> Kind:
    return next((kind for kind in _KINDS if re.fullmatch(kind.callees, callee)), UNKNOWN)

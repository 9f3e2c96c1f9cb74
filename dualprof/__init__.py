"""A profiler for OpenMP and OpenACC programs. `dualprof.open("trace.db")` reads a trace."""

TYPE_CHECKING = False  # Importing typing would slow the start of `dualprof run`.
if TYPE_CHECKING:
    from dualprof.analyses.advice import Advice, Finding
    from dualprof.analyses.diff import Diff
    from dualprof.analyses.hotspots import Hotspots
    from dualprof.analyses.scaling import Scaling
    from dualprof.analyses.summary import Summary
    from dualprof.api import Message, Result, Run, Span, Trace, diff, open, scale, tune
    from dualprof.errors import DualprofError
    from dualprof.experiments.tune import Tuning

    __version__: str

__all__ = [
    "Advice",
    "Diff",
    "DualprofError",
    "Finding",
    "Hotspots",
    "Message",
    "Result",
    "Run",
    "Scaling",
    "Span",
    "Summary",
    "Trace",
    "Tuning",
    "diff",
    "open",
    "scale",
    "tune",
]
_HOMES = {
    "Tuning": "experiments.tune",
    "Scaling": "analyses.scaling",
    "Diff": "analyses.diff",
    "Finding": "analyses.advice",
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name == "__version__":
        return import_module("importlib.metadata").version("dualprof")
    if name not in __all__:
        raise AttributeError(f"module 'dualprof' has no attribute '{name}'")
    return getattr(import_module(f"dualprof.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

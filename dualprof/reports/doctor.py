"""The doctor's diagnosis as plain text."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from dualprof.doctor import Diagnosis, Machine, Program, Runtime
from dualprof.reports.terminal import printable

_WIDTH = 100


def render(diagnosis: Diagnosis) -> str:
    blocks = [_render_program(diagnosis.program)] if diagnosis.program else []
    blocks += [_render_runtime(runtime) for runtime in diagnosis.runtimes]
    blocks.append(_render_machine(diagnosis.machine))
    if diagnosis.problems:
        blocks.append("\n".join(["Problems", *(_wrap("  - ", problem.message) for problem in diagnosis.problems)]))
    if diagnosis.program is None:
        blocks.append("`dualprof doctor PROGRAM` says which runtimes a program uses.")
    return "\n\n".join(blocks)


def _render_program(program: Program) -> str:
    debug_info = {True: ["yes"], False: ["no"], None: []}[program.debug_info]
    return _block(
        f"Program {program.path}",
        {
            "run by": [program.interpreter] if program.interpreter else [],
            "debug info": debug_info,
            "constructs in": [client.path for client in program.clients],
        },
    )


def _render_runtime(runtime: Runtime) -> str:
    coverage = runtime.coverage
    return _block(
        coverage.title,
        {
            "runtime": [runtime.path],
            "recorded": coverage.recorded,
            "not observable": coverage.not_observable,
            "to get more": coverage.advice,
        },
    )


def _render_machine(machine: Machine) -> str:
    gpus = [f"{gpu.name} ({gpu.architecture or 'architecture unknown'})" for gpu in machine.gpus]
    return _block(
        "This machine",
        {
            "clock": [machine.clock],
            "compilers": [", ".join(Path(path).name for path in machine.compilers) or "none found"],
            "offload": [", ".join(machine.offload) or "none found"],
            "mpirun": [machine.mpirun or "none found"],
            "GPUs": gpus or ["none found by nvidia-smi or rocminfo"],
            "device times": ["from CUPTI with `run --gpu-times`, or from OMPT device tracing; else from the host"],
        },
    )


def _block(title: str, rows: Mapping[str, Sequence[str]]) -> str:
    lines = [
        _wrap(f"  {'' if index else label:<16}", text)
        for label, texts in rows.items()
        for index, text in enumerate(texts)
    ]
    return "\n".join([printable(title), *lines])


def _wrap(prefix: str, text: str) -> str:
    indent = " " * len(prefix)
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=prefix,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )

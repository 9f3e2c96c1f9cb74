"""The saving that `advise` predicts for each slow program in examples/, against the saving that its repair gives."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks import tools
from benchmarks.support import DUALPROF, ROOT, Figure, NotMeasuredError, Options, execute, scratch_folder
from tests.support.offload import clang_program, nvptx_program, standin_environment
from tests.support.toolchains import build, line_of

EXAMPLES = ROOT / "examples"
MOST_LEFT_PERCENT = 5
PROMISED = ("imbalance", "contention", "serial", "task_chain")
ON_THE_HOST = (*PROMISED, "task_overhead", "small_regions")
SAMPLED = ("page_faults", "io", "spinning")
MOST_ERROR_PERCENT = dict.fromkeys(PROMISED, 10) | dict.fromkeys(SAMPLED, 25)
THREE_CAUSES = {"first": "imbalance", "second": "contention", "third": "serial"}
HASHED = ("duplicate_transfer", "round_trip")
ON_A_DEVICE = (*HASHED, "repeated_alloc", "unused_alloc", "unused_transfer")


def advice_on(program: Path, scale: float, environment: Mapping[str, str]) -> dict:
    with scratch_folder() as folder:
        execute([program, str(scale)], folder, {**environment, **tools.dualprof().environment})
        return json.loads(execute([DUALPROF, "advise", "--format", "json"], folder).stdout)


def compare(source: Path, toolchain: str, options: Options) -> Iterator[Figure]:
    """The saving is measured without the profiler. Noise only adds time, so each variant's quickest round counts."""
    kind, cause = source.parent.name, line_of(source, "cause")
    environment = {"OMP_NUM_THREADS": str(max(*options.threads, 2)), "OMP_PROC_BIND": "true"}
    environment["DUALPROF_HASH"] = str(int(kind in HASHED))
    environment["DUALPROF_SAMPLE"] = "on"
    sources = (source, source.with_name(source.name.replace("slow", "repaired")))
    if toolchain == "openacc":
        environment.update(standin_environment())
        slow, repaired = map(nvptx_program, sources)
    elif toolchain == "openmp":
        slow, repaired = map(clang_program, sources)
    else:
        slow, repaired = (build(each, toolchain, "-fopenmp") for each in sources)
    times, advices = ([], []), ([], [])
    for _ in range(options.rounds):
        for program, walls, advice in zip((slow, repaired), times, advices, strict=True):
            walls.append(execute([program, str(options.scale)], ROOT, environment).wall_ns)
            advice.append(advice_on(program, options.scale, environment))
    before, after = (min(advice, key=lambda each: each["wall_ns"]) for advice in advices)
    places = [(each["kind"], each["line"]) for each in before["findings"]]
    if (kind, cause) not in places:
        raise NotMeasuredError(f"{source} built with {toolchain} has no {kind} on line {cause}")
    ahead = places.index((kind, cause))
    prediction, saving = before["findings"][ahead]["saving_ns"], min(times[0]) - min(times[1])
    left = 100 * sum(each["saving_ns"] for each in after["findings"]) / after["wall_ns"]
    error = 100 * abs(prediction - saving) / saving if saving > 0 else float("nan")
    detail = f"predicted {prediction / 1e6:.1f} ms, measured {saving / 1e6:.1f} ms"
    yield Figure(f"{kind}, {toolchain}: error, %", error, MOST_ERROR_PERCENT.get(kind), detail)
    yield Figure(f"{kind}, {toolchain}: findings ahead of the cause", ahead, 0)
    yield Figure(f"{kind}, {toolchain}: findings once repaired, %", left, MOST_LEFT_PERCENT)


def three_causes(compiler: str, options: Options) -> Figure:
    source = EXAMPLES / "three_causes.c"
    program, environment = build(source, compiler, "-fopenmp"), {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "true"}
    rounds = (advice_on(program, options.scale, environment) for _ in range(options.rounds))
    findings = min(rounds, key=lambda advice: advice["wall_ns"])["findings"]
    found = [(each["kind"], each["line"]) for each in findings]
    planted = [(kind, line_of(source, marker)) for marker, kind in THREE_CAUSES.items()]
    misplaced = sum(found[rank : rank + 1] != [cause] for rank, cause in enumerate(planted))
    return Figure(f"three causes, {compiler}: out of order", misplaced, 0)


def on_the_host(options: Options) -> Iterator[Figure]:
    for kind in ON_THE_HOST:
        for compiler in ("gcc", "clang"):
            yield from compare(EXAMPLES / kind / "slow.c", compiler, options)
    yield from (three_causes(compiler, options) for compiler in ("gcc", "clang"))


def from_samples(options: Options) -> Iterator[Figure]:
    for kind in SAMPLED:
        for compiler in ("gcc", "clang"):
            yield from compare(EXAMPLES / kind / "slow.c", compiler, options)


def on_a_device(options: Options) -> Iterator[Figure]:
    for kind in ON_A_DEVICE:
        for model in ("openmp", "openacc"):
            yield from compare(EXAMPLES / kind / f"{model}_slow.c", model, options)


SECTIONS = {"host-savings": on_the_host, "sampled-savings": from_samples, "device-savings": on_a_device}

"""The gate's errors beside a busy neighbour, the forecasts' errors, and what `tune` finds."""

import json
import statistics
from collections.abc import Iterator

from benchmarks.support import DUALPROF, Figure, Options, execute, scratch_folder
from tests.support.experiments import program

SHAPES = ("serial", "few_dynamic", "few_static", "lock", "chain", "merge", "one_long", "ramp", "repeated", "pair")
MOST_FORECAST_ERROR_PERCENT = 10


def forecasts(options: Options) -> Iterator[Figure]:
    """The truth is the program's wall time on that many threads, without the profiler."""
    environment = {"OMP_WAIT_POLICY": "passive"}
    for shape, compiler in ((shape, compiler) for shape in SHAPES for compiler in ("gcc", "clang")):
        command = [program("shapes.c", compiler), shape, str(10 * options.scale)]
        with scratch_folder() as folder:
            scale = [DUALPROF, "scale", "--threads", "1,2", "--forecast", "6,16", "--format", "json", "--", *command]
            points = json.loads(execute(scale, folder, environment).stdout)["points"]
        for point in points[2:]:
            threads = {**environment, "OMP_NUM_THREADS": str(point["threads"])}
            truth = statistics.median(execute(command, environment=threads).wall_ns for _ in range(3))
            likely, low, high = (point[name] / 1e6 for name in ("wall_ns", "low_ns", "high_ns"))
            detail = f"forecast {likely:.0f} ms ({low:.0f} to {high:.0f}), measured {truth / 1e6:.0f} ms"
            error = 100 * abs(point["wall_ns"] / truth - 1)
            yield Figure(
                f"{shape}, {compiler}, {point['threads']} threads: error, %", error, MOST_FORECAST_ERROR_PERCENT, detail
            )


SECTIONS = {"forecasts": forecasts}

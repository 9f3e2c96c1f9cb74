"""Measures dualprof against its limits. Run it on a quiet machine: `python -m benchmarks [SECTION...]`."""

import argparse
import sys
from functools import partial
from pathlib import Path

from benchmarks import analysis, experiments, mpi, page, predictions, recording, samples
from benchmarks.support import Options, report

GROUPS = {
    "recording": recording.SECTIONS,
    "analysis": {**analysis.SECTIONS, **page.SECTIONS},
    "predictions": predictions.SECTIONS,
    "samples": samples.SECTIONS,
    "mpi": mpi.SECTIONS,
    "experiments": experiments.SECTIONS,
}
SECTIONS = {name: section for group in GROUPS.values() for name, section in group.items()}


def main() -> int:
    choices = "; ".join(f"{name}, or of it {', '.join(group)}" for name, group in GROUPS.items())
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"{choices} (default: all)")
    parser.add_argument("--count", type=int, default=300_000, help="constructs a run (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=7, help="runs of each variant (default: %(default)s)")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="team sizes (default: 1 2)")
    parser.add_argument(
        "--scale", type=float, default=1, help="multiplies the applications' work and the traces' sizes"
    )
    parser.add_argument(
        "--baseline", type=Path, help="another release's command, for the sections release and baseline"
    )
    arguments = parser.parse_args()
    names = [name for chosen in arguments.sections or GROUPS for name in GROUPS.get(chosen, [chosen])]
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"no section {unknown[0]!r}; choose from {choices}")
    if min(arguments.count, arguments.rounds, arguments.scale, *arguments.threads) <= 0:
        parser.error("--count, --rounds, --threads and --scale must be positive")
    options = Options(arguments.count, arguments.rounds, arguments.threads, arguments.scale, arguments.baseline)
    return report({name: partial(SECTIONS[name], options) for name in names})


if __name__ == "__main__":  # Dask's workers import this again.
    sys.exit(main())

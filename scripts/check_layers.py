"""Checks that includes in csrc/ only point down the layers, so that no circle of calls runs between its folders."""

import re
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "csrc"
# From the top. The folders of one layer do not include each other; "" stands for the files in csrc/ itself.
LAYERS = (
    ("", "launch", "export", "replay"),
    ("ompt", "gomp", "annotations", "mpi", "sampling"),
    ("acc_prof",),
    ("cuda",),
    ("device", "interpose"),
    ("record",),
    ("process",),
    ("spool",),
    ("seal",),
    ("borrow",),
    ("base",),
)
DEPTHS = {folder: depth for depth, layer in enumerate(LAYERS) for folder in layer}


def faults_in(path: Path) -> list[str]:
    folder = "/".join(path.relative_to(SOURCES).parts[:-1])
    if folder not in DEPTHS:
        return [f"{path}: give its folder a layer in {Path(__file__).name}"]
    included = set(re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE)) - {folder}
    return [f"{path} includes {other}/, which is not below it" for other in included if DEPTHS[other] <= DEPTHS[folder]]


if __name__ == "__main__":
    sys.exit("\n".join(fault for path in sorted(SOURCES.rglob("*.[chS]")) for fault in faults_in(path)) or None)

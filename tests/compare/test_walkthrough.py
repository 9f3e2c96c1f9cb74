"""Runs the commands of docs/walkthrough.md as they stand, but with less work for those that run many times."""

import os
import re
import sys
from pathlib import Path

from tests.support.profiling import execute
from tests.support.toolchains import ROOT, line_of, require


def test_the_walkthrough_goes_from_advice_to_a_proof(tmp_path):
    require("gcc")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "OMP_NUM_THREADS": 2}
    environment["OMP_WAIT_POLICY"] = "passive"
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "walkthrough.md").read_text(), re.DOTALL)
    blocks = [re.sub(r"dualprof (run --repeat|scale|tune) .*", r"\g<0> 0.02", block) for block in blocks]
    blocks = [block.replace("--repeat 5", "--repeat 2").replace("-- ./faulting", "-- ./slow") for block in blocks]
    outputs = (execute(["sh", "-ec", block], tmp_path, environment).stdout for block in blocks)
    _, advice, scaling, _, diff, tuning, _ = outputs
    line = line_of(ROOT / "examples" / "imbalance" / "slow.c", "cause")
    assert len({*re.findall(r"^result .*", diff, re.MULTILINE)}) == 1
    assert "8  forecast" in scaling
    assert "roven faster: " in tuning
    assert f"slow.c:{line}" in advice
    assert "schedule(dynamic" in advice
    assert re.search(rf"main +parallel +before .* slow\.c:{line}\n +after .* repaired\.c:{line}\n", diff)
    assert re.search(r"main +loop +only after", diff)
    assert "imbalance" in (tmp_path / "slow.html").read_text()

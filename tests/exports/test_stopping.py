"""A signal stops a command wherever Python happens to be."""

import signal
import subprocess
import sys

import pytest

PROGRAM = """
import signal, time
from dualprof.reports.stopping import stoppable

class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

with stoppable():
    try:
        {step}
        for _ in range(2000):
            time.sleep(0.01)
        print("went on")
    finally:
        signal.raise_signal(signal.SIGTERM)
        print("cleaned")
"""


@pytest.mark.parametrize(
    "step", ['exec("signal.raise_signal(signal.SIGTERM)")', "Finalized()"], ids=["generated code", "finalizer"]
)
def test_a_signal_gives_its_status_after_cleaning(tmp_path, step):
    (tmp_path / "command.py").write_text(PROGRAM.format(step=step))
    done = subprocess.run([sys.executable, "-m", "command"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (128 + signal.SIGTERM, "cleaned\n", "")

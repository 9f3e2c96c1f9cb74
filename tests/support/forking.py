"""Runs commands in forks of one Python that has imported dualprof, since importing takes most of a short one's time."""

import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

_PRELOADED = ("cli.advise", "cli.diff", "cli.parser", "cli.runs", "cli.status", "cli.summarize", "reports.page")
_TIMEOUT_S = 120
_in_use = threading.Lock()


@cache
def _server():
    """It ends with its input, which is when the tests do."""
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-m", __name__], cwd=Path(__file__).parents[2], env=environment, **pipes)


def run_forked(arguments, folder):
    """As `subprocess.run` of `python -m dualprof`. None if another thread has the server."""
    if not _in_use.acquire(blocking=False):
        return None
    try:
        with tempfile.NamedTemporaryFile("r") as stdout, tempfile.NamedTemporaryFile("r") as stderr:
            arguments = list(map(str, arguments))
            request = [arguments, os.path.abspath(folder), dict(os.environ), stdout.name, stderr.name]
            _server().stdin.write(json.dumps(request).encode() + b"\n")
            _server().stdin.flush()
            status = int(_server().stdout.readline())
            return subprocess.CompletedProcess(arguments, status, stdout.read(), stderr.read())
    except BaseException:
        _server.cache_clear()  # Its next answer would be to this request.
        raise
    finally:
        _in_use.release()


def _become_command(arguments, folder, environment, stdout, stderr):
    signal.alarm(_TIMEOUT_S)
    for descriptor, path in enumerate((os.devnull, stdout, stderr)):
        opened = os.open(path, os.O_RDWR)
        os.dup2(opened, descriptor)
        os.close(opened)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    runpy.run_module("dualprof", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    for name in _PRELOADED:
        importlib.import_module(f"dualprof.{name}")
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            _become_command(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)

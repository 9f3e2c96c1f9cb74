"""`dualprof run` becomes the program. It starts every rank of a job, so it imports nothing that it can do without."""

import os

from dualprof.attach import asks_for_cupti, attach, check_group
from dualprof.cli.become import become
from dualprof.cli.inherited import original_environment
from dualprof.errors import DualprofError
from dualprof.quoting import shell_path

HELP = """usage: dualprof run [options] [--] PROGRAM [ARGUMENT...]

Record a program. Its input, output, signals and exit status stay its own.

options:
  -o, --output FILE   the trace (default: trace.db); %p is the pid, %r the rank, %h the host
  --max-size SIZE     the timeline's budget for each process, such as 500M; 0 keeps totals only (default: 1GiB)
  --sample RATE       samples a second and thread, such as 1000 or 1kHz; 0 or off takes none (default: 250)
  --hash              hash transferred data, so that `advise` can find needless copies
  --gpu-times         take an NVIDIA GPU's own times from CUPTI, and record kernels that libraries launch
  --detail LEVEL      loops adds the iterations and chunks that `scale` needs; full adds all frequent events
  --repeat N          run it N times, as one group that `diff` takes whole and can tell from noise
  --group NAME        add this run to a group, as for runs that take turns or that a launcher starts
  --budget TIME       with --repeat: stop after so long, such as 90s or 10m
  --timeout TIME      with --repeat: end a run that takes longer (default: ten times the slowest so far, and a minute)
  -h, --help          show this"""

_VARIABLES = {
    "-o": "DUALPROF_OUTPUT",
    "--output": "DUALPROF_OUTPUT",
    "--max-size": "DUALPROF_MAX_SIZE",
    "--detail": "DUALPROF_DETAIL",
    "--sample": "DUALPROF_SAMPLE",
}
_OF_GROUPS = ("--repeat", "--group", "--budget", "--timeout")


def run(arguments: list[str]) -> int:
    environment = original_environment()
    command, of_group = list(arguments), dict[str, str]()
    while command and command[0].startswith("-"):
        option = command.pop(0)
        if option == "--":
            break
        if option in ("-h", "--help"):
            print(HELP)
            return 0
        _apply_option(option, command, environment, of_group)
    if not command:
        raise DualprofError("name the program to record: dualprof run -- ./app")
    group = check_group(of_group.pop("--group")) if "--group" in of_group else None
    if of_group:
        from dualprof.cli.repeat import repeat

        return repeat(command, environment, group, of_group)
    attach(environment, group)
    environment["DUALPROF_RUN_PID"] = str(os.getpid())
    return become(command, environment)


def _apply_option(option: str, rest: list[str], environment: dict[str, str], of_group: dict[str, str]) -> None:
    if option == "--hash":
        environment["DUALPROF_HASH"] = "1"
        return
    if option == "--gpu-times":
        if not asks_for_cupti(environment):
            environment["DUALPROF_CUPTI"] = "1"
        return
    if option.startswith("--"):
        name, attached, value = option.partition("=")
    else:
        name, attached, value = option[:2], option[2:], option[2:].removeprefix("=")
    if name not in (*_VARIABLES, *_OF_GROUPS):
        raise DualprofError(f"run has no option {option}; `dualprof run --help` lists them")
    if not attached:
        value = rest.pop(0) if rest and not rest[0].startswith("--") else ""
    if not value:
        raise DualprofError(f"{name} needs a value; `dualprof run --help` says which")
    if name in _OF_GROUPS:
        of_group[name] = value
        return
    if name == "--max-size" and not _is_size(value):
        raise DualprofError(f"--max-size {value}: expected a size such as 500M or 2GiB, or 0 for totals only")
    if name == "--detail" and value.lower() not in ("default", "loops", "full"):
        raise DualprofError(f"--detail {value}: expected full, loops or default")
    if name == "--sample" and not _is_rate(value):
        raise DualprofError(f"--sample {value}: expected off, on, or a rate from 1 to 10kHz")
    if name in ("-o", "--output"):
        value = output_path(value)
    environment[_VARIABLES[name]] = value


def output_path(text: str) -> str:
    path = os.path.expanduser(text)  # A shell leaves the ~ of --output=~/trace.db alone.
    if os.path.isdir(path) or path.endswith("/"):
        raise DualprofError(f"{path} is a folder; name a file, such as {shell_path(os.path.join(path, 'trace.db'))}")
    return path


def _is_rate(text: str) -> bool:
    if text.lower() in ("on", "yes", "true", "default", "off", "no", "false"):
        return True
    scaled = text.strip().lower().removesuffix("hz")
    number = scaled.removesuffix("k").rstrip()
    if not (number.isascii() and number.replace(".", "", 1).isdigit()):
        return False
    rate = float(number) * (1000 if scaled.endswith("k") else 1)
    return rate == 0 or 1 <= rate <= 10_000


def _is_size(text: str) -> bool:
    text = text.strip().lower()
    unit = text.lstrip("0123456789.")
    number = text.removesuffix(unit)
    units = [prefix + ending for prefix in "kmgt" for ending in ("", "b", "i", "ib")]
    if not number.replace(".", "", 1).isdigit() or unit.strip() not in ("", "b", *units):
        return False
    return bool(float(number) * 1024 ** " kmgt".find(unit.strip().removesuffix("b")[:1] or " ") < 2**62)

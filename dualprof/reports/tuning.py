"""What `tune` found, as text. Only proven settings stand in lines that can be pasted."""

import shlex

from dualprof.analyses.diff.changes import interval
from dualprof.experiments.search import LEAST_GAIN, LEAST_GAIN_NS, as_words
from dualprof.experiments.tune import Trial, Tuning
from dualprof.reports.terminal import Cell, Terminal
from dualprof.units import duration, percent_change, plural

_STYLES = {"proven": "green", "rejected": "red", "unproven": "yellow"}


def print_tuning(tuning: Tuning) -> None:
    terminal = Terminal()
    if tuning.settings:
        _print_gain(terminal, tuning)
    else:
        terminal.line(("No setting is proven faster: ", "bold"), _why_none(tuning))
    if tuning.trials:
        terminal.heading("Trials")
        terminal.table(["setting", ">runs", ">wall", ">change", "verdict", ""], map(_row, tuning.trials))
    terminal.notices(tuning.warnings)


def _why_none(tuning: Tuning) -> str:
    if any(notice.code == "interrupted" for notice in tuning.warnings):
        return "the search was interrupted"
    tried = sum(bool(trial.runs) for trial in tuning.trials)
    if not tried:
        return "the time ran out before any was tried; give a larger --budget" if tuning.trials else "none was tried"
    if unproven := sum(trial.verdict == "unproven" for trial in tuning.trials):
        return f"{unproven} of {plural(tried, 'trial')} may gain, which more runs could show; give a larger --budget"
    least = duration(LEAST_GAIN_NS) if LEAST_GAIN * tuning.baseline_ns < LEAST_GAIN_NS else f"{LEAST_GAIN:.0%}"
    return f"{plural(tried, 'trial')} proved no gain of {least} on {duration(tuning.baseline_ns)}"


def _print_gain(terminal: Terminal, tuning: Tuning) -> None:
    growth = percent_change(tuning.best_ns / tuning.baseline_ns - 1)
    within = "" if tuning.low is None or tuning.high is None else f" [{interval(tuning.low, tuning.high)}]"
    figures = f"{duration(tuning.baseline_ns)} -> {duration(tuning.best_ns)}, {growth}{within}, without the profiler"
    terminal.line(("Proven faster: ", "bold green"), figures)
    terminal.line()
    for name, value in tuning.settings.items():
        terminal.line(f"export {name}={shlex.quote(value)}")
    terminal.line()
    for trial in (trial for trial in tuning.trials if trial.verdict == "proven"):
        risk = f" Mind that {trial.risk}." if trial.risk else ""
        terminal.paragraph(f"  {percent_change(trial.growth or 0):>5}: ", f"{trial.reason}.{risk}")


def _row(trial: Trial) -> list[Cell]:
    return [
        "+ " * (trial.added != trial.settings) + as_words(trial.added),
        str(trial.runs),
        duration(trial.wall_ns),
        "" if trial.growth is None else percent_change(trial.growth),
        (trial.verdict.replace("_", " "), _STYLES.get(trial.verdict, "dim")),
        (trial.detail + "; the output changes" * bool(trial.output_changes), "dim"),
    ]

"""Read the advice on hand-built traces."""

import re
from unittest.mock import patch

from dualprof.analyses.advice import advise
from dualprof.correlate import timeline
from tests.support.traces import MS, Program

_NAMES_ITS_RISK = re.compile(r"changes? results|Results change")


def advice_of(recording):
    """The advice, which must not depend on how the timeline falls into windows. Every fix must name its risk."""
    recording = recording.recording() if isinstance(recording, Program) else recording
    whole = advise(recording)
    assert all(_NAMES_ITS_RISK.search(finding.fix) for finding in whole.findings), whole.findings
    for events in (1, 300):
        in_windows = advice_in_windows(recording, events)
        assert savings(in_windows) == savings(whole), (events, savings(in_windows), savings(whole))
        assert in_windows.efficiency == whole.efficiency, (events, savings(in_windows), savings(whole))
    return whole


def windows_of(events):
    return patch.object(timeline, "WINDOW_EVENTS", events)


def advice_in_windows(recording, events):
    with windows_of(events):
        return advise(recording)


def savings(advice):
    """(kind, line, milliseconds) of each finding, to a tenth."""
    return [(finding.kind, finding.line, round(finding.saving_ns / MS, 1)) for finding in advice.findings]


def found(recording):
    return savings(advice_of(recording))

"""Seeded properties of the overlap count and of the mapping from a device's clock."""

from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dualprof.analyses.advice.devices.flow import _time_alone
from dualprof.correlate.devices import to_host_time
from dualprof.model import Operations, intervals

INTERVALS = st.lists(st.tuples(st.integers(0, 300), st.integers(-5, 40)), max_size=40)


def covered(spans, batch):
    coverage = intervals.Coverage()
    for first in range(0, len(spans), batch):
        starts, lengths = np.array(spans[first : first + batch], np.int64).T
        coverage.add(starts, starts + lengths)
    return coverage.total_ns


def counted_one_by_one(spans):
    return len({moment for start, length in spans for moment in range(start, start + length)})


@given(INTERVALS, st.integers(1, 40))
def test_overlap_counts_once_in_any_order_and_batches(spans, batch):
    assert covered(spans, batch) == counted_one_by_one(spans)


@given(INTERVALS, st.integers(1, 10), st.integers(1, 4))
def test_with_bounded_memory_it_is_exact_in_order_and_never_too_much(spans, batch, most_kept):
    with mock.patch.object(intervals, "_MAX_KEPT", most_kept):
        assert covered(sorted(spans), batch) == counted_one_by_one(spans)
        assert covered(spans, batch) <= counted_one_by_one(spans)


@given(
    offset=st.integers(-(10**12), 10**12),
    drift_ppm=st.integers(-1000, 1000),
    unit_ns=st.sampled_from([0.5, 1, 10, 40]),
    gaps=st.lists(st.integers(10**7, 10**12), min_size=1, max_size=20),
    noise=st.lists(st.integers(-500, 500), min_size=21, max_size=21),
    places=st.lists(st.floats(-0.5, 1.5), min_size=1, max_size=20),
)
def test_offset_drift_and_unit_are_undone(offset, drift_ppm, unit_ns, gaps, noise, places):
    def on_device(host):
        return np.rint((host * (1 + drift_ppm / 1e6) + offset) / unit_ns).astype(np.int64)

    sampled = np.cumsum([0, *gaps])
    samples = list(zip(on_device(sampled).tolist(), (sampled + noise[: len(sampled)]).tolist(), strict=True))
    truth = np.rint(np.array(places) * sampled[-1])
    assert np.abs(to_host_time(on_device(truth), samples) - truth).max() <= 2 * (500 + 2 * unit_ns)


@given(
    st.lists(st.tuples(st.integers(-(2**55), 2**55), st.integers(0, 2**55)), min_size=1, max_size=8),
    st.lists(st.integers(-(2**55), 2**55), max_size=20),
)
def test_whatever_the_samples_say_order_is_kept(samples, times):
    mapped = to_host_time(np.array(sorted(times), np.int64), samples)
    # A double holds times this large only to a few nanoseconds.
    assert (np.diff(mapped) >= -16).all()


@given(st.lists(st.tuples(st.integers(0, 100), st.integers(0, 30)), min_size=1, max_size=20))
def test_time_alone_and_time_covered_are_those_of_counting_each_moment(spans):
    starts, lengths = np.array(spans, np.int64).T
    running = sum((np.arange(140) >= start) & (np.arange(140) < start + length) for start, length in spans)
    work = Operations(**dict.fromkeys(Operations.empty().columns(), starts) | {"end": starts + lengths})
    assert _time_alone(work).tolist() == [(running[start : start + length] == 1).sum() for start, length in spans]
    coverage = intervals.Coverage()
    coverage.add(starts, starts + lengths)
    assert coverage.within(starts // 2, starts + 5).tolist() == [
        (running[start // 2 : start + 5] > 0).sum() for start in starts
    ]

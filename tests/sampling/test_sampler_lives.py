"""Samples add up to the time that was planted, through every way in which a process lives and ends."""

import signal

import pytest

from dualprof.model.format import dp
from tests.support.profiling import LIBRARY, cli, record, summary
from tests.support.sampler import PROGRAMS, Sampled, program
from tests.support.toolchains import build

OLD_KERNEL = ("setarch", "--uname-2.6")


def sample(mode, folder, rate="on", launcher=(), status=0, **variables):
    record([*launcher, program("lives.c"), mode], folder, {"DUALPROF_SAMPLE": rate, **variables}, status=status)
    return Sampled(folder)


def beside_shim(*flags):
    return f"{build(PROGRAMS / 'perf_shim.c', 'gcc', '-ldl', *flags, shared=True)}:{LIBRARY}"


def about(ms):
    return pytest.approx(ms, rel=0.25, abs=25)


def kernels_count_ms(sampled):
    return (int(sampled.facts["cpu_user_ns"]) + int(sampled.facts["cpu_kernel_ns"])) / 1e6


@pytest.mark.parametrize(
    ("rate", "launcher", "timer"),
    [("on", (), "CPU timer"), ("2kHz", (), "perf event and CPU timer"), ("500", OLD_KERNEL, "perf event")],
)
def test_a_planted_split_comes_out(rate, launcher, timer, tmp_path):
    sampled = sample("split", tmp_path, rate, launcher)
    assert sampled.facts["sample_timer"] == timer
    assert sampled.cpu_ms() == about(800)
    shares = [sampled.cpu_ms(name) / sampled.cpu_ms() for name in ("first", "second", "third")]
    assert shares == pytest.approx([0.6, 0.3, 0.1], abs=0.05)


def test_the_signals_own_time_in_the_kernel_is_counted_once(tmp_path):
    sampled = sample("split", tmp_path, "10kHz")
    assert sampled.cpu_ms() < 1.03 * kernels_count_ms(sampled)


def test_samples_outlive_a_kill_also_from_before_the_first_event(tmp_path):
    record([program("lives.c"), "killed"], tmp_path, {"DUALPROF_SAMPLE": "on"}, status=-signal.SIGKILL)
    summary(tmp_path)
    sampled = Sampled(tmp_path)
    assert (sampled.cpu_ms("first"), sampled.cpu_ms("second")) == (about(60), about(60))


def test_only_a_long_run_without_events_is_recorded(tmp_path):
    record([program("lives.c"), "briefly"], tmp_path, {"DUALPROF_SAMPLE": "on"})
    assert not list(tmp_path.iterdir())
    assert sample("without-events", tmp_path, 1000).cpu_ms("first") == about(300)


def test_a_sampled_library_may_be_unloaded_before_the_first_event(tmp_path):
    assert sample("unloading", tmp_path).cpu_ms("borrower") > 0


def test_samples_follow_fork_and_exec(tmp_path):
    record([program("lives.c"), "family"], tmp_path, {"DUALPROF_SAMPLE": "on"})
    summary(tmp_path)
    names = ("first", "second", "third")
    for index, own in enumerate(names):
        sampled = Sampled(tmp_path, index)
        assert [sampled.cpu_ms(name) for name in names] == [about(60) if name == own else 0 for name in names]


def test_a_pause_has_no_samples(tmp_path):
    sampled = sample("pausing", tmp_path)
    assert [sampled.cpu_ms(name) for name in ("first", "second", "third")] == [about(60), 0, about(60)]


def test_threads_shorter_than_a_period_add_up(tmp_path):
    sampled = sample("brief-threads", tmp_path)
    assert sampled.cpu_ms() == about(kernels_count_ms(sampled))


def test_the_rate_falls_to_keep_within_the_budget(tmp_path):
    sampled = sample("split", tmp_path, "10kHz", DUALPROF_MAX_SIZE="1M")
    assert sampled.samples.nbytes < 2**20 / 8
    assert set(sampled.warnings) == {"samples_thinned"}
    assert [sampled.cpu_ms(name) for name in ("first", "second")] == [about(480), about(240)]


def test_samples_without_room_are_counted(tmp_path):
    sampled = sample("split", tmp_path, "10kHz", DUALPROF_MAX_SIZE="40k")
    assert "samples_lost" in sampled.warnings
    assert sampled.facts["lost_samples"] > 0


def test_sleep_input_and_page_faults_are_told_apart(tmp_path):
    sampled = sample("kinds-of-time", tmp_path)
    for name, flag in (("sleeper", dp.DP_AFTER_SLEEP), ("reader", dp.DP_AFTER_IO)):
        samples = sampled.under(name)
        assert samples["asleep_us"].sum() > 150_000
        assert flag in samples["flags"]
    assert sampled.under("first")["asleep_us"].sum() < 100_000
    assert sampled.under("toucher")["page_faults"].sum() > 30_000
    assert sampled.under("toucher")["kernel_us"].sum() > sampled.under("toucher")["user_us"].sum()


def test_threads_that_share_a_core_are_preempted_and_not_asleep(tmp_path):
    samples = sample("crowded", tmp_path).samples
    assert samples["preempted_us"].sum() > 120_000
    assert samples["asleep_us"].sum() < 30_000


def test_a_loop_that_only_waits_changes_no_register(tmp_path):
    sampled = sample("spinning", tmp_path)
    assert (sampled.under("spinner")["changed_registers"] == 0).mean() > 0.8
    assert (sampled.under("first")["changed_registers"] == 0).mean() < 0.2


def test_counters_are_read_where_the_kernel_offers_them(tmp_path):
    sampled = sample("kinds-of-time", tmp_path, "2kHz", LD_PRELOAD=beside_shim())
    assert "counters" in sampled.facts
    assert sampled.samples["counters"].sum(axis=0).tolist() == [about(40_000)] * 3


@pytest.mark.parametrize(("launcher", "code"), [((), "sample_rate"), (OLD_KERNEL, "not_sampled")])
def test_a_kernel_that_refuses_perf_gets_a_note(launcher, code, tmp_path):
    sampled = sample("successor", tmp_path, "5kHz", launcher, LD_PRELOAD=beside_shim("-DREFUSES"))
    assert "Permission denied" in sampled.warnings[code]
    assert sampled.cpu_ms() == (0 if launcher else about(60))


@pytest.mark.parametrize(
    ("options", "period_ns"),
    [((), "default"), (("--sample", "1kHz"), 10**6), (("--sample=0.1 k",), 10**7), (("--sample", "OFF"), None)],
)
def test_run_samples_unless_told_not_to(options, period_ns, tmp_path):
    cli(tmp_path, "run", *options, "--", program("lives.c"), "successor")
    found = Sampled(tmp_path).facts.get("sample_period_ns")
    assert found in (("4000000", "10000000") if period_ns == "default" else (period_ns and str(period_ns),))


@pytest.mark.parametrize("rate", ["fast", "-1", "11kHz", "0.5", "1ms"])
def test_a_bad_rate_is_named(rate, tmp_path):
    assert "from 1 to 10kHz" in cli(tmp_path, "run", f"--sample={rate}", "true", status=2).stderr
    assert "from 1 to 10kHz" in record([program("lives.c"), "pausing"], tmp_path, {"DUALPROF_SAMPLE": rate}).stderr

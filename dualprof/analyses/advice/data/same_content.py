"""Copies whose content was already where they took it: `duplicate_transfer` and `round_trip`."""

import numpy as np
from attrs import frozen

from dualprof.analyses.advice.data.moves import DUPLICATE_TRANSFER, ROUND_TRIP, Moves, Waste
from dualprof.analyses.advice.wording import Case
from dualprof.model import NONE, Column, Kind, among
from dualprof.model.rows import mixed, previous_alike

_MAX_REMEMBERED = 1 << 16
_HOST_WRITES = "Results change if the host writes it in between, as it may with other input."
_KERNEL_WRITES = "Results change if the host needs what a kernel wrote in between, as it may with other input."


class Contents:
    """Remembers the last copy to and from each place."""

    def __init__(self) -> None:
        self._earlier = Moves.empty()

    def judge(self, moves: Moves) -> None:
        rows = np.flatnonzero(among(moves.kind, (Kind.UPLOAD, Kind.DOWNLOAD)))
        copies = Moves.join([self._earlier, moves[rows]])
        is_upload = copies.kind == int(Kind.UPLOAD)
        variable = mixed(copies.device, copies.host_address, copies.bytes)
        either_way = previous_alike(variable)
        same_way = previous_alike(variable + is_upload)
        # It may come from another buffer. But after a release, the device's address may be another variable's.
        target = mixed(copies.device, copies.device_address, copies.bytes, copies.releases)
        same_target = previous_alike(target + is_upload)
        same_target[~is_upload | (copies.device_address == NONE)] = NONE

        def same(previous: Column) -> Column:
            return (previous != NONE) & (copies.hash != NONE) & (copies.hash == copies.hash[previous])  # type: ignore[no-any-return]

        returns = same(either_way) & (is_upload != is_upload[either_way])
        repeats = same(same_way) | (same(same_target) & (same_way == NONE))
        verdict = np.select([repeats & (is_upload | ~returns), returns], [DUPLICATE_TRANSFER, ROUND_TRIP], 0)
        moves.verdict[rows] = verdict[len(self._earlier) :]
        is_last = np.ones(len(copies) + 1, bool)
        is_last[same_way] = False
        self._earlier = copies[np.flatnonzero(is_last[:-1])[-_MAX_REMEMBERED:]]


def _keep_on_device(case: Case, openmp: str, openacc: str) -> str:
    if case.has("update") or "always" in case.arguments_of("map"):  # These copy what is there already.
        return "by dropping this forced copy"
    name = case.variable
    return f"with {case.directive(f'target data map({openmp}: {name})', f'data {openacc}({name})')} around the loop"


@frozen(kw_only=True)
class DuplicateTransfer(Waste):
    kind, verdict = "duplicate_transfer", DUPLICATE_TRANSFER

    def describe(self, case: Case) -> tuple[str, str]:
        if case.site.kind == Kind.DOWNLOAD:
            return (
                f"{self.what(case, 'download')} brought the same content as the one before.{self.timing_note}",
                f"Copy it back only after a kernel has changed it, or once after the loop. {_KERNEL_WRITES}",
            )
        return (
            f"{self.what(case, 'upload')} sent the same content as the one before.{self.timing_note}",
            f"Send it once, {_keep_on_device(case, 'to', 'copyin')}, and update it only when the host has changed it. "
            f"{_HOST_WRITES} They also do if the copy resets what a kernel overwrote: then reset it in a kernel.",
        )


@frozen(kw_only=True)
class RoundTrip(Waste):
    kind, verdict = "round_trip", ROUND_TRIP

    def describe(self, case: Case) -> tuple[str, str]:
        if case.site.kind == Kind.DOWNLOAD:
            one_way = case.clause(f"map(to: {case.variable})", f"copyin({case.variable})")
            how = "drop this update" if case.has("update") else f"map it with {one_way}"
            return (
                f"{self.what(case, 'download')} brought back, unchanged, what the host had sent.{self.timing_note}",
                f"Kernels only read it, so do not copy it back: {how}. {_KERNEL_WRITES}",
            )
        return (
            f"{self.what(case, 'upload')} sent back, unchanged, what had just come from the device.{self.timing_note}",
            f"Keep it on the device, {_keep_on_device(case, 'tofrom', 'copy')}. {_HOST_WRITES} If the host reads it "
            "in between, it needs an update; if not, the downloads go too.",
        )

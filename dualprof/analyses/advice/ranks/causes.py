"""The four findings about MPI, in words. Their savings are the whole job's."""

from collections.abc import Iterable, Sequence

from attrs import evolve, frozen

from dualprof.analyses.advice.cause import Cause
from dualprof.analyses.advice.ranks.facts import Facts, facts_of
from dualprof.analyses.advice.wording import Case, place, times
from dualprof.model import Process, Site
from dualprof.passes import Results
from dualprof.units import duration, percent, size

_STEADY_SHARE = 0.75


def _named(call: Site) -> str:
    return f"{call.name} {place(call.location)}"


@frozen(kw_only=True)
class _OfRanks(Cause):
    load = "job"
    facts: Facts

    @classmethod
    def find_in_run(cls, processes: Sequence[Process], results: Results) -> Iterable[tuple[int, "_OfRanks"]]:
        for facts in facts_of(processes, results):
            if facts.kind == cls.kind:
                yield facts.process, cls(site=facts.site, facts=facts, count=facts.count, saving_ns=facts.saving_ns)

    def site_in(self, process: Process) -> Site:
        call = process.site(self.site)
        return evolve(call, location=self.facts.culprit.location) if self.facts.culprit else call

    def _call(self, case: Case) -> str:
        return _named(case.process.site(self.site))

    def _work(self, case: Case) -> str:
        facts = self.facts
        between = f"between {_named(facts.after)} and {_named(facts.before)}"
        if _named(facts.after) == _named(facts.before):
            between = f"from one {_named(facts.before)} to the next"
        if facts.culprit:
            return f"{between}, mostly in {facts.culprit.words}"
        return between + " (DUALPROF_SAMPLE=on would name that code)" * (not case.process.sample_period_ns)

    def _who(self) -> str:
        facts = self.facts
        if facts.rank_share >= _STEADY_SHARE:
            return f"Rank {facts.rank} is the late one"
        return f"The late rank changes (rank {facts.rank} most often, with {percent(facts.rank_share)} of the time)"

    def _waiting(self) -> str:
        facts = self.facts
        if not facts.waiting:
            return ""
        return f" Others wait for it in {_named(facts.waiting)}, for {duration(facts.waited_ns)} over all ranks."


@frozen(kw_only=True)
class RankImbalance(_OfRanks):
    kind = "rank_imbalance"

    def describe(self, case: Case) -> tuple[str, str]:
        facts = self.facts
        others = "the other ranks do not run this code"
        if facts.usual_ns is not None:
            others = f"the others take {duration(facts.usual_ns)}"
        message = (
            f"Ranks have unequal work {self._work(case)}. {self._who()}: it takes {duration(facts.work_ns)}"
            f"{' each time' * (facts.count > 1)}, and {others}.{self._waiting()}"
        )
        if facts.usual_ns is None:
            return message, (
                "Share this work among the ranks, or let the others go on with theirs meanwhile. If it is input or "
                "output, let each rank do its part, as with MPI-IO."
            )
        if facts.rank_share >= _STEADY_SHARE:
            return message, (
                "Give the late rank less of this work: divide it by measured cost, and not by the number of items. "
                "If the shares are equal already, look at that rank's node and binding."
            )
        return message, (
            "No fixed division cures an imbalance that moves. Rebalance as the work changes, give each rank several "
            "scattered pieces, or synchronize less often so that the differences average out. If the work is equal, "
            "the ranks are being disturbed: look at the binding, and at what else runs on the nodes."
        )


@frozen(kw_only=True)
class LateSender(_OfRanks):
    kind = "late_sender"

    def describe(self, case: Case) -> tuple[str, str]:
        facts = self.facts
        message = (
            f"A message is late {times(facts.count)}: before {self._call(case)} the sender works for "
            f"{duration(facts.work_ns)}, {self._work(case)}. {self._who()}.{self._waiting()}"
        )
        if any(word in (case.site.name or "") for word in ("Wait", "Test")):
            return message, (
                "The message was posted in time, but this MPI moves a large one only while the sender is in a call. "
                "Call MPI_Test now and then during that work, or turn on the library's asynchronous progress."
            )
        return message, (
            "Send before that work, with MPI_Isend if the receiver may not be ready. If the message needs the work's "
            "result, compute that part first, or send it in pieces as they are done; the saving is then smaller."
        )


@frozen(kw_only=True)
class LateReceiver(_OfRanks):
    kind = "late_receiver"

    def describe(self, case: Case) -> tuple[str, str]:
        message = (
            f"A send blocks {times(self.facts.count)}, because it is large or synchronous and its receiver works for "
            f"{duration(self.facts.work_ns)} before {self._call(case)}: {self._work(case)}. {self._who()}."
            f"{self._waiting()}"
        )
        return message, (
            "Receive before that work; or send with MPI_Isend, and wait for it only after the sender's own work. "
            "An early MPI_Irecv alone helps only if the library makes progress outside its calls."
        )


@frozen(kw_only=True)
class SmallMessages(_OfRanks):
    kind = "small_messages"

    def describe(self, case: Case) -> tuple[str, str]:
        name = case.site.name or ""
        is_message = any(word in name.lower() for word in ("send", "start"))
        message = (
            f"This {name} is repeated {times(self.facts.count)} in close series{' to one rank' * is_message}, with "
            f"{size(round(self.facts.message_bytes))} on average, so the time goes to the calls and not to the data."
        )
        how = "Pack each series into one message, or describe it with a derived datatype"
        return message, (
            f"{how if is_message else 'Put the values of each series into one array, and make one call for them'}. "
            "That is possible only where none of them depends on the answer to an earlier one."
        )

"""MPI jobs as hand-built traces, on a simulated network. Times are milliseconds, and a call is given its line.

def program(rank):
    rank.work(10 * rank.number)
    rank.allreduce(20)
recording = simulate(tmp_path, program, 4)
"""

from collections import Counter
from contextlib import contextmanager

from attrs import evolve

from dualprof.model import Kind
from dualprof.model.format import dp, ffi
from tests.support.traces import MS, Program, run_of

CALL, LATENCY, STARTUP = 0.002, 0.005, 3
LARGE = 1 << 20  # a send of this size blocks until its receive is posted
_PATTERN_BITS = 4


class Rank:
    """`entries` has the moment at which each end of a message, and each part in a collective, was begun."""

    def __init__(self, folder, number, size, entries):
        self.number, self.size, self._entries = number, size, entries
        self.right, self.left = (number + 1) % size, (number - 1) % size
        self._program = Program(folder, model="mpi", rank=number, pid=1)
        self._thread, self._turns, self._sent = self._program.main, Counter(), Counter()
        self.work = self._thread.work

    @contextmanager
    def _call(self, line, name):
        with self._thread.span(Kind.MPI, line, name=f"MPI_{name}"):
            yield
            self.work(CALL)

    def _mark(self, kind, peer=None, tag=0, **fields):
        self._thread.event(kind, **fields, **({} if peer is None else {"envelope": peer << 32 | tag}))

    def _begin(self, side, *channel):
        self._turns[side, channel] += 1
        key = (*channel, self._turns[side, channel])
        self._entries[side, key] = self._thread.now
        return key

    def _await(self, side, key):
        self._thread.until(self._entries.get((side, key), 0) + LATENCY)

    def send(self, line, to, size=8, tag=0):
        with self._call(line, "Send"):
            key = self._begin("send", self.number, to, tag)
            self._sent.update({(to, "messages"): 1, (to, "bytes"): size})
            self._mark(Kind.MPI_SEND, to, tag, bytes=size)
            if size >= LARGE:
                self._await("receive", key)

    def receive(self, line, source, size=8, tag=0):
        with self._call(line, "Recv"):
            self._await("send", self._begin("receive", source, self.number, tag))
            self._mark(Kind.MPI_RECEIVE, source, tag, bytes=size)

    def post(self, line, source, size=8, tag=0):
        """Gives a request for `wait`."""
        with self._call(line, "Irecv"):
            link = self._program.new_id()
            self._mark(Kind.MPI_POST, id=link)
            return link, size, self._begin("receive", source, self.number, tag)

    def wait(self, line, *requests):
        with self._call(line, "Waitall"):
            for link, size, key in requests:
                self._await("send", key)
                self._mark(Kind.MPI_RECEIVE, key[0], key[2], id=link, bytes=size)

    def allreduce(self, line, size=8, name="Allreduce", communicator=dp.DP_MPI_WORLD):
        with self._call(line, name):
            key, tag = self._begin(self.number, communicator), self.size << _PATTERN_BITS | dp.DP_MPI_ALL
            self._mark(Kind.MPI_COLLECTIVE, dp.DP_MPI_UNKNOWN, tag, turn=key[-1], bytes=size, communicator=communicator)
            for other in range(self.size):
                self._await(other, key)

    def barrier(self, line):
        self.allreduce(line, 0, "Barrier")

    def run(self, program):
        with self._call(1, "Init"):
            self.work(STARTUP)
        self._began = self._thread.now
        program(self)
        self._ended = self._thread.now
        self.allreduce(999, 0, "Finalize", dp.DP_MPI_FINALIZE)
        return self

    def process(self, host, offset, drift, cut):
        """Its clock is `offset` ahead, and runs faster by the part `drift`."""
        thread, rate = self._thread, 1 + drift
        thread.events, thread.now = [(round(time * rate), *rest) for time, *rest in thread.events], thread.now * rate
        facts = {"abi": "MPICH", "rank": self.number, "size": self.size}
        facts |= {"began": round(self._began * rate * MS), "ended": round(self._ended * rate * MS)}
        peers = [[to, self._sent[to, "messages"], self._sent[to, "bytes"]] for to in {to for to, _ in self._sent}]
        return evolve(
            self._program.process(start=offset, cut=cut),
            host=host,
            facts={f"mpi.{name}": str(value) for name, value in facts.items()},
            mpi_records=((dp.DP_MPI_PEERS, bytes(ffi.buffer(ffi.new("struct dp_mpi_peer[]", peers)))),),
        )


def simulate(folder, program, size, clocks=((0, 0),), cut=None):
    """The ranks are dealt to hosts, each of which has an offset and a drift in `clocks`."""
    entries, before = {}, None
    while entries != before:  # Each round knows more of when the others come.
        before = dict(entries)
        ranks = [Rank(folder, number, size, entries).run(program) for number in range(size)]
    hosts = [number % len(clocks) for number in range(size)]
    return run_of(*(rank.process(f"host{at}", *clocks[at], cut) for rank, at in zip(ranks, hosts, strict=True)))

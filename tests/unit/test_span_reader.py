"""SpanReader against a stack machine, on generated events that are split into blocks anywhere."""

from types import SimpleNamespace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from dualprof.correlate.decode import Decoder
from dualprof.correlate.spans import SpanReader
from dualprof.model import NONE, Ending, Field, Kind, Process
from dualprof.model.format import dp
from dualprof.store import Block
from tests.support.oracle import rows_of

SLOT = 3
END_NS = 1 << 50
DELTA_MASK = (1 << 64 - dp.DP_DELTA_SHIFT) - 1

STEPS = st.lists(
    st.tuples(
        st.sampled_from(["begin", "member", "task", "end", "end", "create", "acquire", "test", "release", "split"]),
        st.integers(0, 5),
        st.sampled_from([0, 1, 7, 1000, DELTA_MASK, DELTA_MASK + 1, 1 << 33]),
        st.none() | st.integers(-(1 << 40), 1 << 40),
    ),
    max_size=80,
)


class Machine:
    """Writes events as the recorder does, and keeps the spans that they mean."""

    def __init__(self):
        self.blocks, self.items, self.fields, self.stack, self.holds = [], [], [], [], {}
        self.now = self.events = self.created = 0
        self.split()

    def split(self, *_):
        self.blocks.append((Block(0, 0, len(self.blocks), SLOT, self.now, 0, self.created, 0, 0), []))
        self.last_lock = None

    def field(self, field, value):
        self.blocks[-1][1].append(value << dp.DP_VALUE_SHIFT | field)

    def event(self, kind, ticks, detail=0):
        word = kind | 9 << dp.DP_SITE_SHIFT | detail << dp.DP_DETAIL_SHIFT | (ticks & DELTA_MASK) << dp.DP_DELTA_SHIFT
        self.blocks[-1][1].append(word)
        if ticks > DELTA_MASK:
            self.field(Field.GAP, ticks & ~DELTA_MASK)
        self.now += ticks
        self.events += 1

    def item(self, kind, ticks, detail=0, **values):
        self.event(kind, ticks, detail)
        outer = self.stack[-1] if self.stack else SimpleNamespace(id=NONE, region=NONE, task=NONE, team_size=0)
        inherited = {"parent": outer.id, "region": outer.region, "task": outer.task, "team_size": outer.team_size}
        times = {"start": self.now, "end": self.now, "own": 0, "ending": Ending.FINISHED}
        place = {"id": self.events - 1, "thread": 0, "kind": kind, "site": 9, "depth": len(self.stack)}
        self.items.append(SimpleNamespace(**{**inherited, **times, **place, "link": NONE, "counted": True, **values}))
        return self.items[-1]

    def attach(self, item, value):
        if value is not None:
            self.field(Field.BYTES, value)
            self.fields.append((item.id, value))

    def begin(self, choice, ticks, value):
        kind = (Kind.LOOP, Kind.BARRIER, Kind.TASKWAIT)[choice % 3]
        self.stack.append(self.item(kind, ticks, dp.DP_UNCOUNTED * (choice > 2), counted=choice <= 2))
        self.attach(self.stack[-1], value)

    def member(self, choice, ticks, _):
        values = {"link": choice, "region": choice, "task": NONE, "team_size": choice + 1, "counted": False}
        self.stack.append(self.item(Kind.IMPLICIT_TASK, ticks, choice + 1, **values))
        self.field(Field.MEMBER, 1 << dp.DP_ID_BITS | choice)

    def create(self, _, ticks, value):
        self.created += 1
        self.attach(self.item(Kind.TASK_CREATE, ticks, link=SLOT << dp.DP_SEQUENCE_BITS | self.created), value)

    def task(self, choice, ticks, _):
        age = choice if choice <= self.created else 0
        link = SLOT << dp.DP_SEQUENCE_BITS | self.created - age + 1 if age else 1000 + choice
        self.stack.append(self.item(Kind.TASK, ticks, age, link=link, task=link, counted=False))
        if not age:
            self.field(Field.ID, link)

    def end(self, choice, ticks, value):
        if self.stack:
            self.event(Kind.END, ticks, choice % 5)
            self.attach(self.stack[-1], value)
            self.close(choice % 5)

    def close(self, ending):
        span = self.stack.pop()
        span.end, span.ending = self.now, ending
        span.own += span.end - span.start
        for outer in self.stack if span.kind == Kind.TASK else ():
            outer.own -= span.own

    def request(self, lock, ticks):
        item = self.item(Kind.LOCK, ticks, link=lock + 100)
        if lock != self.last_lock:
            self.field(Field.LOCK, lock + 100)
        self.last_lock = lock
        return item

    def acquire(self, lock, ticks, value):
        if lock not in self.holds:
            self.holds[lock] = self.request(lock, ticks)
            if value is None:
                self.split()
            self.event(Kind.ACQUIRED, ticks, lock)
            self.holds[lock].own = ticks

    def test(self, lock, ticks, value):
        """A request that is never granted leaves no span."""
        self.items.remove(self.request(lock, ticks))
        self.create(0, ticks, value)

    def release(self, lock, ticks, _):
        if lock in self.holds:
            self.event(Kind.RELEASED, ticks, lock)
            self.holds.pop(lock).end = self.now

    def finish(self):
        self.now = END_NS
        while self.stack:
            self.close(Ending.UNFINISHED)
        for hold in self.holds.values():
            hold.end, hold.ending = END_NS, Ending.UNFINISHED


@settings(max_examples=200)
@given(STEPS)
def test_spans_and_fields_are_those_of_a_stack_machine(steps):
    machine = Machine()
    for action, *arguments in steps:
        getattr(machine, action)(*arguments)
    machine.finish()

    process, blocks = Process(end_ns=END_NS), [block for block, words in machine.blocks if words]
    blocks = [block._replace(sequence=index) for index, block in enumerate(blocks)]
    decoder, reader, batches = Decoder(process, blocks), SpanReader(process), []
    for block, words in zip(blocks, (words for _, words in machine.blocks if words), strict=True):
        batches.append(reader.read(0, block.start_tick))
        reader.add(*decoder.decode([(block, np.array([word % (1 << 64) for word in words], np.uint64).view(np.int64))]))
    batches.append(reader.read(0, END_NS + 1))

    items = [row for batch in batches for table in (batch.spans, batch.instants) for row in rows_of(table)]
    for item in items:
        del item.state, item.wait
    assert sorted(items, key=lambda item: item.id) == machine.items
    fields = [(row.owner, row.value) for batch in batches for row in rows_of(batch.fields) if row.field == Field.BYTES]
    assert sorted(fields) == sorted(machine.fields)

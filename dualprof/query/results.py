"""What the API gives for a query: rows, columns, or spans as objects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import starmap
from typing import TYPE_CHECKING, Any

from attrs import field, fields, frozen

from dualprof.errors import DualprofError
from dualprof.model import Column, Notice
from dualprof.query.kinds import KIND_NAMES

if TYPE_CHECKING:
    import pandas

    from dualprof.query.database import Database

_PAGE_ROWS = 8192


class Result:
    """A query's answer. Each way of reading it runs the query anew; iterating gives tuples, and streams."""

    def __init__(self, database: "Database", sql: str, parameters: object = None) -> None:
        self._database = database
        self._query = (sql, parameters)
        self.warnings: tuple[Notice, ...] = database.warnings

    def pages(self) -> Iterator[tuple[list[str], list[tuple[Any, ...]]]]:
        """The columns' names with some thousand rows at a time. Only the first page can be empty."""
        with self._database.running(*self._query) as cursor:
            names = [column[0] for column in cursor.description]
            yield names, cursor.fetchmany(_PAGE_ROWS)
            while rows := cursor.fetchmany(_PAGE_ROWS):
                yield names, rows

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        for _, rows in self.pages():
            yield from rows

    def to_numpy(self) -> dict[str, Column]:
        """A column that holds NULL is a masked array."""
        with self._database.running(*self._query) as cursor:
            return dict(cursor.fetchnumpy())

    def to_pandas(self) -> "pandas.DataFrame":
        try:
            import pandas  # noqa: F401
        except ImportError as error:
            raise DualprofError("to_pandas needs pandas: pip install 'dualprof[pandas]'") from error
        with self._database.running(*self._query) as cursor:
            return cursor.df()


@frozen
class Span:
    """A row of the view `spans`. Its links are looked up on first use, for a page of spans at once."""

    id: int
    model: str
    kind: str
    name: str | None
    file: str | None
    line: int | None
    function: str | None
    pid: int
    rank: int | None
    tid: int
    start_ns: int
    duration_ns: int | None
    own_ns: int | None = field(repr=False)
    wait_ns: int | None = field(repr=False)
    counted: bool = field(repr=False)
    unfinished: bool = field(repr=False)
    device: int | None = field(repr=False)
    stream: int | None = field(repr=False)
    queue: int | None = field(repr=False)
    bytes: int | None = field(repr=False)
    timing: str | None = field(repr=False)
    _page: "_Page" = field(repr=False, eq=False)

    def _one(self, link: str) -> "Span | None":
        return next(iter(self._page.follow(link, self.id)), None)

    @property
    def parent(self) -> "Span | None":
        """The span around it on its thread; for a kernel or a copy, the host's call."""
        return self._one("parent")

    @property
    def children(self) -> "tuple[Span, ...]":
        return self._page.follow("children", self.id)

    @property
    def region(self) -> "Span | None":
        """The innermost parallel or teams region that its thread worked for."""
        return self._one("region")

    @property
    def implicit_tasks(self) -> "tuple[Span, ...]":
        """Of a region: each thread's part in it."""
        return self._page.follow("implicit_tasks", self.id)

    @property
    def creator(self) -> "Span | None":
        """Of a task: the task or implicit task that created it."""
        return self._one("creator")

    @property
    def dependences(self) -> "tuple[Span, ...]":
        """Of a task: the tasks that its depend clauses made it follow."""
        return self._page.predecessors(self.id)

    @property
    def construct(self) -> "Span | None":
        """Of a device operation: its compute or data construct."""
        return self._one("construct")


@frozen
class Message:
    """A row of the view `messages`. What belongs to an end that was not recorded is None."""

    id: int
    sender: int | None
    receiver: int | None
    communicator: int
    tag: int | None
    bytes: int
    sent_ns: int | None
    posted_ns: int | None
    received_ns: int | None
    send_span: int | None = field(repr=False)
    receive_span: int | None = field(repr=False)
    send_file: str | None = field(repr=False)
    send_line: int | None = field(repr=False)
    receive_file: str | None = field(repr=False)
    receive_line: int | None = field(repr=False)


def read_messages(database: "Database") -> Iterator[Message]:
    return starmap(Message, Result(database, "FROM messages ORDER BY coalesce(sent_ns, posted_ns), id"))


SPAN_VIEWS = ("spans", "regions", "tasks", "dependences", "operations")
_COLUMNS = ", ".join(f"spans.{each.name}" for each in fields(Span)[:-1])
_LIST = "(SELECT unnest(?::TEXT::BIGINT[]))"
# Pairs of span ids; a generation's number stands first in its own.
_LINKS = {
    "parent": "SELECT id, parent FROM spans",
    "children": "SELECT parent, id FROM spans",
    "region": """SELECT s.id, r.id FROM raw.spans s JOIN spans r
                 ON r.region = coalesce(s.outer_region, s.region)
                 WHERE r.kind IN ('parallel', 'teams') AND r.id <> s.id""",
    "implicit_tasks": """SELECT r.id, s.id FROM spans r JOIN spans s USING (region)
                         WHERE r.kind IN ('parallel', 'teams') AND s.kind = 'implicit_task'""",
    "creator": """SELECT t.id, s.id FROM spans t JOIN raw.creations c USING (task) JOIN spans s ON s.task = c.creator
                  WHERE t.kind IN ('task', 'task_splitter') AND s.kind IN ('task', 'task_splitter')
                  UNION ALL
                  SELECT t.id, s.id FROM spans t JOIN raw.creations c USING (task)
                  JOIN spans s ON s.region = c.region AND s.thread = c.thread
                  WHERE t.kind IN ('task', 'task_splitter') AND s.kind = 'implicit_task' AND c.creator IS NULL""",
    "generation": "SELECT c.generation, s.id FROM raw.clauses c JOIN spans s USING (task) WHERE s.kind = 'task'",
    "construct": "SELECT id, construct FROM operations",
}


class _Page:
    """Spans that were read together."""

    def __init__(self, database: "Database", rows: list[tuple[Any, ...]]) -> None:
        self._database = database
        self.spans = {row[0]: Span(*row, self) for row in rows}  # type: ignore[call-arg]
        self._links: dict[str, dict[int, list[Span]]] = {}

    @cached_property
    def _followed(self) -> dict[int, list[int]]:
        sql = f"""SELECT id, list(DISTINCT follows) FROM spans JOIN raw.clauses USING (task)
                  WHERE kind = 'task' AND follows IS NOT NULL AND id IN {_LIST} GROUP BY id"""
        return dict(iter(Result(self._database, sql, [str(list(self.spans))])))

    def predecessors(self, source: int) -> tuple[Span, ...]:
        """By way of generations, since many tasks may follow the same many."""
        generations = (each for own in self._followed.values() for each in own)
        found = {
            span for each in self._followed.get(source, ()) for span in self.follow("generation", each, generations)
        }
        return tuple(sorted(found, key=lambda span: (span.start_ns, span.id)))

    def follow(self, link: str, source: int, sources: Iterable[int] | None = None) -> tuple[Span, ...]:
        if link not in self._links:
            sql = f"""SELECT source, {_COLUMNS} FROM ({_LINKS[link]}) link(source, target) JOIN spans ON id = target
                      WHERE source IN {_LIST} ORDER BY start_ns, id"""
            rows = list(Result(self._database, sql, [str(list(sources or self.spans))]))
            targets = _Page(self._database, [row[1:] for row in rows]).spans
            self._links[link] = defaultdict(list)
            for owner, target, *_ in rows:
                self._links[link][owner].append(targets[target])
        return tuple(self._links[link].get(source, ()))


def check_kinds(kinds: tuple[str, ...]) -> None:
    if unknown := [kind for kind in kinds if kind not in KIND_NAMES]:
        raise DualprofError(f"no span has the kind {unknown[0]!r}; kinds are names such as 'parallel' and 'kernel'")


def read_spans(database: "Database", kinds: tuple[str, ...]) -> Iterator[Span]:
    chosen = f"WHERE kind IN ({', '.join('?' * len(kinds))})" if kinds else ""
    for _, rows in Result(database, f"SELECT {_COLUMNS} FROM spans {chosen} ORDER BY start_ns, id", kinds).pages():
        yield from _Page(database, rows).spans.values()

"""The page's links to source lines, and the files that they open."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePath
from urllib.parse import quote, urlencode

from attrs import define, field
from markupsafe import Markup

from dualprof.model import Location
from dualprof.quoting import printable
from dualprof.reports.page.packing import label, pack
from dualprof.symbols.image import is_fortran
from dualprof.units import size

_ROOM_FOR_WHOLE_FILES = 1_000_000  # compressed, as is the next
_ROOM = 1_500_000
_LARGEST_WHOLE_FILE = 2 << 20
_LARGEST_FILE = 64 << 20
_LINES_AROUND = 20
_PLACE_IN_TEXT = re.compile(r"([^\s(,;]+):~?([0-9]{1,9})\b")


@define
class _File:
    name: str
    path: str
    language: str
    lines: set[int] = field(factory=set)  # those that the page names
    marks: dict[int, list[dict[str, object]]] = field(factory=lambda: defaultdict(list))


class Sources:
    """Gathers the files while the page is written. The first that are named get room first."""

    def __init__(self, built_ns: int, with_text: bool) -> None:
        self.with_text = with_text
        self._built_ns = built_ns
        self._files: dict[str, _File] = {}
        self._names: set[str] = set()
        self._with_constructs: set[str] = set()
        self._paths_by_name: dict[str, list[str]] = defaultdict(list)

    def place(self, location: Location) -> str:
        """What stands for it in the page's address: `name:line`, if it has a line."""
        if not location.file or not location.line:
            return label(str(location))
        file = self._file(location.file, location.language)
        file.lines.add(location.line)
        return f"{file.name}:{location.line}"

    def link(self, location: Location, kind: str = "", name: str | None = None, *, everywhere: bool = False) -> str:
        """Opens the line, and selects the constructs of this kind and name: those there, or those `everywhere`."""
        place = self.place(location)
        selects = not everywhere and (kind or place in self._with_constructs)
        selection = {"line": place, "place": place if selects else "", "kind": kind, "name": label(name)}
        return "#" + urlencode(selection, safe=":/", quote_via=quote)

    def links_in(self, text: str) -> Iterator[tuple[str, str | None]]:
        """A message's parts. Each `name:line` that can only mean one of the known files has its link."""
        done = 0
        for found in _PLACE_IN_TEXT.finditer(text):
            if len(paths := self._paths_by_name.get(found[1], [])) == 1:
                yield text[done : found.start()], None
                yield found[0], self.link(Location(file=paths[0], line=int(found[2])))
                done = found.end()
        yield text[done:], None

    def mark(self, location: Location, **facts: object) -> None:
        """Puts something beside a line."""
        place = self.place(location)
        if "kind" in facts:
            self._with_constructs.add(place)
        if location.file and location.line:
            self._files[location.file].marks[location.line].append(facts)

    def _file(self, path: str, language: str | None) -> _File:
        if path not in self._files:
            parts = PurePath(printable(path)).parts
            endings = (os.path.join(*parts[first:]) for first in reversed(range(len(parts))))
            name = next((each for each in endings if each not in self._names), f"{len(self._names)}/{printable(path)}")
            grammar = "fortran" if is_fortran(path, language) else "python" if path.endswith((".py", ".pyx")) else "cpp"
            self._names.add(name)
            self._paths_by_name[os.path.basename(path)].append(path)
            self._files[path] = _File(name, path, grammar)
        return self._files[path]

    def packed(self) -> Markup:
        """This comes last, when every link has been made."""
        files, used = [], 0
        for file in self._files.values():
            text, remarks = self._read(file, used)
            used += len(zlib.compress(text.encode(), 3)) if text else 0
            facts = {"name": file.name, "path": printable(file.path), "language": file.language, "marks": file.marks}
            files.append({**facts, "text": text, "remarks": remarks})
        return pack({"files": files})

    def _read(self, file: _File, used: int) -> tuple[str | None, list[str]]:
        """The text, and what a reader must know about it."""
        if not self.with_text:
            return None, ["The source was left out of this page."]
        if not os.path.isfile(file.path):
            return None, ["This file is missing where the page was written."]
        try:
            status = os.stat(file.path)
            if status.st_size > _LARGEST_FILE:
                return None, [f"This file is too large for a page: {size(status.st_size)}."]
            if used >= _ROOM:
                return None, ["The page has no room left for this file."]
            with open(file.path, encoding="utf-8-sig", errors="replace", newline="\n") as stream:
                text = stream.read().replace("\r", "")
        except OSError as error:
            return None, [f"This file could not be read: {error.strerror}."]
        remarks = []
        if status.st_mtime_ns > self._built_ns:
            remarks.append("This file has changed since the program was built, so its lines may have moved.")
        if status.st_size > _LARGEST_WHOLE_FILE or used >= _ROOM_FOR_WHOLE_FILES:
            text = _excerpt(text, file.lines)
            remarks.append(f"To save room, the page holds only the {_LINES_AROUND} lines on each side of a location.")
        return text, remarks


def _excerpt(text: str, named: set[int]) -> str:
    """The other lines are left empty."""
    near = {line + step for line in named for step in range(-_LINES_AROUND, _LINES_AROUND + 1)}
    lines = text.split("\n")[: max(near)]
    return "\n".join(line[:500] * (number in near) for number, line in enumerate(lines, 1))[:_LARGEST_WHOLE_FILE]

"""The directives in a source file, and how far a block of it reaches."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from pathlib import Path

from attrs import evolve, frozen

from dualprof.symbols.image import is_fortran

_NAME_WORDS = (
    "parallel for do simd loop teams distribute target data enter exit update taskloop taskwait taskgroup "
    "taskyield task master masked single sections section workshare scope barrier critical ordered atomic flush cancel "
    "cancellation point kernels serial wait host_data declare end"
).replace(" ", "|")
# Fortran may leave out the blanks, as in `paralleldo`.
_NAME_WORD = re.compile(rf"\s*({_NAME_WORDS})(?=\b|(?:{_NAME_WORDS})+\b)")
_C_NOISE = re.compile(r"""//(?:\\\n|[^\n])*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL)
_C_PREPROCESSOR = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)
_C_PRAGMA = re.compile(r"\s*#\s*pragma\s+(omp|acc)\b(.*)")
_C_OPERATOR = re.compile(r'\b_Pragma\s*\(\s*"\s*(omp|acc)\b((?:\\.|[^"\\])*)"')
_C_PUNCTUATION = re.compile(r"[(){};]")
_C_STATEMENT_GOES_ON = re.compile(r"[;}]\s*(?:else|catch)\b")
_C_FUNCTION_GOES_ON = re.compile(r"\}\s*(?:[,{]|catch\b)")  # after a member's initializer or a try block
_FORTRAN_SENTINEL = re.compile(r"(?:\s*!|[c*])\$(omp|acc)([^!]*)")
_FORTRAN_DO = re.compile(r"\s*(?:\d+\s+)?(?:\w+\s*:\s*)?do\b\s*(\d+)?(?!\s*[=(])")
_FORTRAN_END_DO = re.compile(r"\s*(?:\d+\s+)?end\s*do\b")
_LOOP_WORDS = frozenset(("for", "loop", "taskloop", "distribute", "simd"))
_FORTRAN_UNIT_END = re.compile(r"\s*(?:contains|end\s*(?:(?:subroutine|function|program|procedure)\b.*)?)\s*(?:!.*)?$")


@frozen
class Directive:
    first: int  # its first and last line
    last: int
    model: str  # "omp" or "acc"
    words: tuple[str, ...]  # its name, with Fortran's "do" as "for"
    clauses: str


class Source:
    def __init__(self, path: str, language: str | None = None) -> None:
        text = Path(path).read_bytes().decode("latin-1").replace("\r\n", "\n")
        self.is_fortran = is_fortran(path, language)
        if self.is_fortran:
            self._lines = text.lower().split("\n")
            self.directives = list(_fortran_directives(self._lines))
        else:
            text = _C_NOISE.sub(lambda match: match[0] if match[0][0] == '"' else _blank(match), text)
            self._lines = text.split("\n")
            self._code = _C_PREPROCESSOR.sub(_blank, _C_NOISE.sub(_blank, text))
            self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
            self.directives = sorted(self._c_directives(text), key=lambda directive: directive.first)
        self.length = len(self._lines)
        self._by_line = _by_line(self.directives)
        if self.is_fortran:
            self.directives = [self._with_end_clauses(directive) for directive in self.directives]
            self._by_line = _by_line(self.directives)

    def directive_at(self, line: int) -> Directive | None:
        return self._by_line.get(line)

    def text(self, line: int) -> str:
        return self._lines[line - 1] if 0 < line <= len(self._lines) else ""

    def next_statement(self, directive: Directive) -> int:
        """The line on which the statement under a directive starts."""
        lines = range(directive.last + 1, len(self._lines) + 1)
        return next((line for line in lines if self.text(line).strip()[:1] not in ("", "!", "#")), directive.last)

    def block_end(self, line: int) -> int:
        """The last line of the function or construct that starts on a line."""
        if line > len(self._lines):
            return line
        return self._fortran_block_end(line) if self.is_fortran else self._c_block_end(line)

    def own_directives(self, line: int, is_outlined: Callable[[Directive], bool]) -> list[Directive]:
        """The directives in the block that starts on a line, less those inside the outlined constructs in it."""
        own, skip_to, end = [], 0, self.block_end(line)
        for found in self.directives[bisect_left(self.directives, line, key=lambda directive: directive.last) :]:
            if found.first > end:
                break
            if found.first > skip_to:
                own.append(found)
                if found.first > line and is_outlined(found):
                    skip_to = self.block_end(found.first)
        return own

    def _c_directives(self, text: str) -> Iterator[Directive]:
        for match in _C_PREPROCESSOR.finditer(text):
            if pragma := _C_PRAGMA.match(match[0].replace("\\\n", "")):
                yield _directive(self._line_of(match.start()), self._line_of(match.end()), pragma[1], pragma[2])
        # An operator in a macro's definition is no directive: its code gets the line that uses the macro.
        for match in _C_OPERATOR.finditer(_C_PREPROCESSOR.sub(_blank, text)):
            yield _directive(self._line_of(match.start()), self._line_of(match.end()), match[1], match[2])

    def _line_of(self, position: int) -> int:
        return bisect_left(self._line_starts, position + 1)

    def _c_block_end(self, line: int) -> int:
        depth, goes_on = 0, _C_STATEMENT_GOES_ON if self.directive_at(line) else _C_FUNCTION_GOES_ON
        for match in _C_PUNCTUATION.finditer(self._code, self._line_starts[line - 1]):
            depth += (match[0] in "({") - (match[0] in ")}")
            if match[0] == ")":
                depth = max(depth, 0)  # A function's first line can be the end of its parameter list.
            elif depth <= 0 and not goes_on.match(self._code, match.start()):
                return self._line_of(match.start())
        return len(self._lines)

    def _fortran_block_end(self, line: int) -> int:
        opening = self.directive_at(line)
        if opening and _LOOP_WORDS.intersection(opening.words):
            return self._do_end(opening.last + 1)  # A loop construct needs no end directive.
        depth = 0
        for number in range(line, len(self._lines) + 1):
            found = self.directive_at(number)
            if opening and found and found.first == number > opening.first:
                depth += (found.words == opening.words) - (found.words == ("end", *opening.words))
            if depth < 0 or _FORTRAN_UNIT_END.match(self.text(number)):
                return number
        return len(self._lines)

    def _do_end(self, line: int) -> int:
        labels: list[str | None] = []  # of the open loops
        for number in range(line, len(self._lines) + 1):
            text = self.text(number)
            if loop := _FORTRAN_DO.match(text):
                labels.append(loop[1])
            elif labels:
                label = "".join(text.split()[:1])
                if label in labels:
                    del labels[labels.index(label) :]
                elif _FORTRAN_END_DO.match(text):
                    labels.pop()
                if not labels:
                    return number
        return line

    def _with_end_clauses(self, directive: Directive) -> Directive:
        """Fortran writes `nowait` on the end directive."""
        if directive.words[:1] in (("for",), ("single",), ("sections",), ("workshare",)):
            index = bisect_left(self.directives, self.block_end(directive.first), key=lambda found: found.first)
            for end in self.directives[index : index + 1]:
                if end.words == ("end", *directive.words):
                    return evolve(directive, clauses=f"{directive.clauses} {end.clauses}")
        return directive


def _by_line(directives: list[Directive]) -> dict[int, Directive]:
    return {line: found for found in directives for line in range(found.first, found.last + 1)}


def _blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", match[0])


def _directive(first: int, last: int, model: str, text: str) -> Directive:
    words: list[str] = []
    position = 0
    while match := _NAME_WORD.match(text, position):
        word = "for" if match[1] == "do" else match[1]
        if words and word in ("ordered", "wait") and words != ["end"]:
            break  # Here it is a clause.
        words.append(word)
        position = match.end()
    return Directive(first, last, model, tuple(words), text[position:].strip())


def _fortran_directives(lines: list[str]) -> Iterator[Directive]:
    first, last, model, text = 0, 0, "", ""
    for number, line in enumerate(lines, 1):
        if match := _FORTRAN_SENTINEL.match(line):
            rest = match[2]
            has_mark = rest[:1] not in ("", " ", "\t", "0")  # Fixed form continues by a mark in column 6.
            if first and (has_mark or text.endswith("&")):
                last, text = number, text.rstrip("&") + rest[has_mark:].lstrip("&").rstrip()
                continue
            if first:
                yield _directive(first, last, model, text)
            first, last, model, text = number, number, match[1], rest.removeprefix("0").rstrip()
    if first:
        yield _directive(first, last, model, text)

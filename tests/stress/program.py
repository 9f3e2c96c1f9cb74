"""A program as it is being written, with what it will print and count."""

import random
from collections import Counter

from attrs import Factory, define, evolve, frozen


@frozen
class Code:
    """One line, and all that running it does."""

    text: str
    total: int = 0  # what it adds to the program's sum
    counts: Counter = Factory(Counter)  # by (kind, file name, line), of the constructs in what it calls
    own: dict = Factory(dict)  # by kind, of the constructs on this line, whose number is not known yet

    def __mul__(self, times):
        """The same line, where it is run so many times."""
        counts = Counter({key: count * times for key, count in self.counts.items()})
        own = {kind: count * times for kind, count in self.own.items()}
        return evolve(self, total=self.total * times, counts=counts, own=own)

    @property
    def name(self):
        """Of the function that the line calls."""
        return self.text.partition("(")[0]


def counted(text, **counts):
    return Code(text, own=counts)


def add(value):
    return Code(f"add({value});", value)


@define
class Program:
    random: random.Random
    compiler: str
    file: str
    lines: list = Factory(lambda: ['#include "dualprof.h"', '#include "stress.h"'])
    main: list = Factory(list)
    features: list = Factory(list)
    after_exec: Code | None = None
    uses_openacc: bool = False

    stdout: list = Factory(list)
    stderr: list = Factory(list)
    status: int = 0
    counts: Counter = Factory(Counter)
    uncounted: set = Factory(set)  # the keys whose counts depend on timing
    in_handlers: set = Factory(set)  # the counts that may be too low if a note says so
    may_warn: set = Factory(set)  # the codes that fit what it does

    @property
    def source(self):
        return "\n".join(self.lines) + "\n"

    def function(self, *body, threads=1, adds=True):
        """Write a function, and return its call: by one thread, or by so many of a team together.

        With one directive to a function GCC's lines are exact. The last statement keeps the compiler from folding equal
        functions and from making tail calls of constructs.
        """
        name = f"f{len(self.lines) + 2}"
        self.lines += ["", f"__attribute__((noinline)) static void {name}(void) {{"]
        total, counts = 0, Counter()
        for code in (*body, add(len(self.lines) if adds else 0) * threads):
            code = Code(code) if isinstance(code, str) else code
            self.lines.append(code.text if code.text.startswith("#") else f"  {code.text}")
            total += code.total
            counts += code.counts
            counts += {(kind, self.file, len(self.lines)): count for kind, count in code.own.items()}
        self.lines.append("}")
        return Code(f"{name}();", total, counts)

    def expect(self, label, *done):
        """The program will have run this code when it next reports its sum."""
        self.stdout.append(f"{label} {sum(code.total for code in done)}")
        for code in done:
            self.counts += code.counts

    def call(self, helper, *arguments):
        """Add a call to `main`."""
        texts = [argument.name if isinstance(argument, Code) else str(argument) for argument in arguments]
        self.main.append(f"{helper}({', '.join(texts)});")

    def finish(self):
        self.lines += ["", "int main(int argc, char **argv) {", "  start();"]
        if self.after_exec:
            self.lines.append(f"  if (argc > 1) return after_exec({self.after_exec.name}, argv[1]);")
        self.lines += [*(f"  {line}" for line in self.main), "}"]

"""The options that choose a stretch of a run."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from contextlib import suppress
from decimal import Decimal

_SPELLINGS = {
    1: "ns nsec nanosecond",
    10**3: "us \N{GREEK SMALL LETTER MU}s usec microsecond",
    10**6: "ms msec millisecond",
    10**9: "s sec second",
    60 * 10**9: "m min minute",
    3600 * 10**9: "h hr hour",
}
_UNITS = {
    **{f"{name}s": ns for ns, names in _SPELLINGS.items() for name in names.split() if name != "m"},
    **{name: ns for ns, names in _SPELLINGS.items() for name in names.split()},
}
_LONGEST_NS = 10**17  # three years; a timer takes no more
_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]{1,2})?"
_TERM = rf"({_NUMBER})\s*([^\W\d_]+)\s*"


def moment_ns(text: str) -> int:
    """From `1.5s`, `200 ms`, `1m30s`, `1:30`, or a plain number of seconds."""
    plain = text.strip().casefold()
    terms = re.findall(_TERM, plain)
    if re.fullmatch(rf"([0-9]+:){{0,2}}{_NUMBER}", plain):
        terms = list(zip(reversed(plain.split(":")), "smh", strict=False))
    elif not terms or re.sub(_TERM, "", plain) or any(unit not in _UNITS for _, unit in terms):
        raise ArgumentTypeError(f"expected a time since the run's start, such as 1.5s, 200ms or 1m30s, not {text!r}")
    return int(sum(Decimal(number) * _UNITS[unit] for number, unit in terms))


def length_ns(text: str) -> int:
    with suppress(ArgumentTypeError):
        if ns := moment_ns(text):
            return min(ns, _LONGEST_NS)
    raise ArgumentTypeError(f"expected a time above 0, such as 90s, 10m or 1h30m, not {text!r}")


def add_stretch(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--start", type=moment_ns, metavar="TIME", help="leave out what came before, as in 1.5s or 200ms"
    )
    parser.add_argument("--end", type=moment_ns, metavar="TIME", help="leave out what came after")

"""Speed-up curves, laid out for SVG. Both axes are logarithmic, so that the ideal is a straight line."""

import math
from collections.abc import Sequence

from attrs import frozen

LEFT, RIGHT, TOP, BOTTOM = 38, 16, 12, 22
_LEAST_GAP = 26  # between the labels of an axis
_HEADROOM = 1.25


@frozen
class Dot:
    threads: int
    measured: bool
    speedup: float
    low: float
    high: float
    text: str


@frozen
class Curve:
    dots: Sequence[Dot]  # by threads
    width: int
    height: int

    @property
    def _range(self) -> tuple[float, float]:
        """Of speed-ups. The ideal may leave at the top, so that it does not flatten the curve."""
        best, ideal = max(dot.high for dot in self.dots), self.dots[-1].threads / self.dots[0].threads
        return min(1, *(dot.low for dot in self.dots)) / 1.1, max(best, min(ideal, 2 * best), 1.5) * _HEADROOM

    def x(self, threads: float) -> float:
        first, last = self.dots[0].threads, self.dots[-1].threads
        across = math.log(threads / first, last / first) if last > first else 0.5
        return round(LEFT + 8 + across * (self.width - LEFT - RIGHT - 8), 1)

    def y(self, speedup: float) -> float:
        low, high = self._range
        return round(TOP + math.log(high / speedup, high / low) * (self.height - TOP - BOTTOM), 1)

    def _points(self, points: Sequence[tuple[float, float]]) -> str:
        return " ".join(f"{self.x(threads)},{self.y(speedup)}" for threads, speedup in points)

    @property
    def ideal(self) -> str:
        first = self.dots[0].threads
        last = min(self.dots[-1].threads, first * self._range[1])
        return self._points([(first, 1), (last, last / first)])

    def line(self, *dots: Dot) -> str:
        return self._points([(dot.threads, dot.speedup) for dot in dots])

    def band(self, *dots: Dot) -> str:
        lows, highs = [(dot.threads, dot.low) for dot in dots], [(dot.threads, dot.high) for dot in dots]
        return self._points([*lows, *reversed(highs)])

    @property
    def counts(self) -> list[int]:
        """Those that have room for a label."""
        kept: list[int] = []
        for dot in reversed(self.dots):
            if not kept or self.x(kept[-1]) - self.x(dot.threads) >= _LEAST_GAP:
                kept.append(dot.threads)
        return kept

    @property
    def levels(self) -> list[float]:
        low, high = (math.log2(end) for end in self._range)
        step = math.ceil(_LEAST_GAP * (high - low) / (self.height - TOP - BOTTOM))
        return [2.0**power for power in range(math.ceil(low), math.floor(high) + 1) if power % step == 0]

"""Times, sizes and counts as people read them."""

NOT_OBSERVABLE = "-"


def _scaled(value: float, units: tuple[str, ...], step: int) -> str:
    index = 0
    while abs(value) >= 999.5 and index < len(units) - 1:
        value /= step
        index += 1
    digits = 0 if index == 0 or abs(value) >= 99.95 else 1 if abs(value) >= 9.995 else 2
    return f"{round(value, digits) or 0:.{digits}f} {units[index]}"


def duration(ns: float | None) -> str:
    return NOT_OBSERVABLE if ns is None else _scaled(ns, ("ns", "us", "ms", "s"), 1000)


def size(count: float | None) -> str:
    return NOT_OBSERVABLE if count is None else _scaled(count, ("B", "KiB", "MiB", "GiB", "TiB"), 1024)


def percent(share: float | None) -> str:
    return NOT_OBSERVABLE if share is None else f"{round(100 * share, 1) or 0:.1f}%"


def percent_change(growth: float) -> str:
    return f"{round(100 * growth):+,}%" if round(100 * growth) else "0%"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"

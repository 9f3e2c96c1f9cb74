"""Users' text, made safe for a terminal and for a shell. `dualprof run` imports this, so it imports almost nothing."""

import os

_MOST_NAMED_TRACES = 4


def printable(text: str) -> str:
    """Control characters would move the cursor or change the terminal's state."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shell_path(path: str | os.PathLike[str]) -> str:
    """One printable word, which a shell reads as this path and no command takes for an option."""
    import shlex

    text = os.fspath(path)
    text = f"./{text}" if text.startswith("-") else text
    if text.isprintable():
        return shlex.quote(text)
    escaped = (chr(byte) if 32 <= byte < 127 and byte not in b"'\\!" else f"\\{byte:03o}" for byte in os.fsencode(text))
    return f"$'{''.join(escaped)}'"


def command_on(trace: os.PathLike[str], name: str) -> str:
    """One of our commands, to suggest for this trace."""
    return suggestion(name, trace_arguments([trace]))


def trace_arguments(traces: "list[os.PathLike[str]]") -> tuple[str, ...]:
    """The words that name these traces to a command: none for the default, and a placeholder for very many."""
    words = tuple(dict.fromkeys(map(shell_path, traces)))
    return () if words == ("trace.db",) else words if len(words) <= _MOST_NAMED_TRACES else ("FILE...",)


def suggestion(name: str, arguments: tuple[str, ...]) -> str:
    return f"`{' '.join(('dualprof', name, *arguments))}`"

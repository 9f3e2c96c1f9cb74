"""Users' text, made safe for a terminal and for a shell. `dualprof run` imports this, so it imports almost nothing."""

import os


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
    return f"`dualprof {name}`" if os.fspath(trace) == "trace.db" else f"`dualprof {name} {shell_path(trace)}`"

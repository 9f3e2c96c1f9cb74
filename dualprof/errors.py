"""The one exception that callers are meant to catch."""


class DualprofError(Exception):
    """Unusable input. The message is one line that names the cause and the remedy."""


def memory_limit() -> str | None:
    """The limit on this process's memory, as a shell sets it."""
    import resource  # Only failures need it, and `dualprof run` must start quickly.

    limits = {"-v": resource.getrlimit(resource.RLIMIT_AS)[0], "-d": resource.getrlimit(resource.RLIMIT_DATA)[0]}
    found = (f"ulimit {flag} {size >> 10}" for flag, size in limits.items() if size != resource.RLIM_INFINITY)
    return next(found, None)


def out_of_memory() -> DualprofError:
    limit = memory_limit()
    remedy = f" under `{limit}`; raise that limit" if limit else "; try a node with more"
    return DualprofError(f"out of memory{remedy}")

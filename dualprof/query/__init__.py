"""A run as the tables that `query`, the exports and the API share. docs/query.md describes them."""

VIEWS: dict[str, set[str]] = {
    "spans": {"spans"},
    "regions": {"spans"},
    "tasks": {"spans", "creations", "clauses"},
    "dependences": {"clauses"},
    "operations": {"operations"},
    "kernels": {"operations"},
    "memory_copies": {"operations"},
    "thread_states": {"states"},
    "samples": {"samples"},
    "frames": {"samples"},
    "callers": {"constructs"},
    "messages": {"messages"},
    "collectives": {"collectives"},
    "traffic": {"traffic"},
    "constructs": {"constructs"},
    "threads": set(),
    "processes": set(),
}
"""Each view, with the tables that are filled only on demand."""

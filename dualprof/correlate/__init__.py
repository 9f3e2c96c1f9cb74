"""Gives a process's events their meaning, once. Nothing after this knows which interface they came from."""

from dualprof.correlate.window import Window

__all__ = ["Window"]

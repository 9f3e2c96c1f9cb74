"""Lets work that leaves files about clean up when it is told to stop."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_AFTER_FINALIZER_S = 0.02


class _Stop(KeyboardInterrupt):
    """Once a plain KeyboardInterrupt has left an `exec`, as in attrs, Python ends by SIGINT whoever caught it."""


@contextmanager
def _handling(handler: Callable[[int], None]) -> Iterator[None]:
    heeded = [number for number in STOPS if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
    if threading.current_thread() is not threading.main_thread():  # Handlers run only there.
        heeded = []
    former = {number: signal.signal(number, lambda number, _: handler(number)) for number in heeded}
    try:
        yield
    finally:
        for number, previous in former.items():
            signal.signal(number, previous)


@contextmanager
def stoppable() -> Iterator[None]:
    """A signal unwinds the stack, and gives the status that a shell would. Later ones let the cleaning finish."""
    received: list[int] = []
    owner = os.getpid()

    def stop(number: int) -> None:
        if os.getpid() != owner:  # A forked worker has nothing to clear up.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        if not received:
            received.append(number)
            raise _Stop

    def repeat_if_lost(lost: "sys.UnraisableHookArgs") -> None:
        """No exception leaves a finalizer, and every import runs some."""
        if isinstance(lost.exc_value, _Stop):
            threading.Timer(_AFTER_FINALIZER_S, os.kill, (owner, received.pop())).start()
        else:
            former_hook(lost)

    former_hook, sys.unraisablehook = sys.unraisablehook, repeat_if_lost
    try:
        with _handling(stop):
            yield
    finally:
        sys.unraisablehook = former_hook
        if received:  # DuckDB would report the interruption as an error of its own.
            raise SystemExit(128 + received[0])


@contextmanager
def undisturbed() -> Iterator[None]:
    """A signal takes effect only afterwards."""
    received: list[int] = []
    try:
        with _handling(received.append):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])

"""Stop work at a time limit or on SIGTERM, with everything saved.

All of zsc's work survives Ctrl-C, so a stop interrupts the main thread in the same way. Work that
needs time to save, as training does, says how much with `reserve`, and is interrupted that early.
"""

import _thread
import math
import numbers
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from zsc.errors import OutOfTime, ZscError

EXIT_STATUS = 75  # EX_TEMPFAIL: try again
MARGIN_SECONDS = 3.0  # kept back for unwinding and exiting; at most a tenth of the limit
_MESSAGE = "Stopped before the end, with the work so far saved. To go on, repeat the same command."
_HARD_MESSAGE = "Stopped at the time limit. To go on from the last save, repeat the same command."
_POLL_SECONDS = 0.05
_reserves: dict[int, float] = {}  # seconds, by thread


class _Interruption(BaseException):
    """Not an `Exception`, so that no library mistakes it for a fault of its own."""


@dataclass
class _Clock:
    seconds: float
    hard: bool
    began: float = field(default_factory=time.monotonic)
    stopping: bool = False
    over: threading.Event = field(default_factory=threading.Event)

    def interrupt(self, *_: object) -> None:
        """Handles SIGTERM. A stop that is already under way is left to save."""
        self.stopping = True
        if not self.over.is_set() and not _unwinding():
            raise _Interruption

    def watch(self) -> None:
        margin = min(MARGIN_SECONDS, self.seconds / 10)
        while not self.over.wait(_POLL_SECONDS):
            left = self.began + self.seconds - time.monotonic()
            if self.hard and left < margin / 2:
                print(_HARD_MESSAGE, file=sys.stderr, flush=True)
                os._exit(EXIT_STATUS)  # every file is whole or absent, so this is safe
            if self.stopping or left < margin + max(_reserves.copy().values(), default=0):
                # Repeated, because Python drops an exception that lands in a finaliser.
                _thread.interrupt_main(signal.SIGTERM)


@contextmanager
def limit(minutes: float | None = None, *, hard: bool = False) -> Iterator[None]:
    """Raise `OutOfTime` from the block before `minutes` have passed, or on SIGTERM.

    Native code, such as a compilation, cannot be interrupted; `hard` ends the process rather
    than let it overrun.
    """
    clock = _Clock(_seconds(minutes), hard)
    if threading.current_thread() is not threading.main_thread():
        if minutes is not None:
            raise ZscError("a time limit works only in Python's main thread")
        yield
        return
    watcher = threading.Thread(target=clock.watch, daemon=True)
    previous = signal.signal(signal.SIGTERM, clock.interrupt)
    try:
        watcher.start()
        yield
    except (_Interruption, ImportError):  # which an extension module makes of any exception
        if not clock.stopping:
            raise
        raise OutOfTime(_MESSAGE) from None
    finally:
        clock.over.set()
        watcher.join()
        signal.signal(signal.SIGTERM, signal.SIG_DFL if previous is None else previous)


def reserve(seconds: float) -> None:
    """Say how long this thread would now need to stop and save; 0 once it has."""
    _reserves[threading.get_ident()] = seconds


def _unwinding() -> bool:
    """Whether the main thread is dealing with a stop, or with an error met on its way out."""
    error = sys.exception()
    while error and not isinstance(error, _Interruption | KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _seconds(minutes: float | None) -> float:
    if minutes is None:
        return math.inf
    if isinstance(minutes, bool) or not isinstance(minutes, numbers.Real) or not minutes > 0:
        raise ZscError(f"the time limit must be a number of minutes above 0, not {minutes!r}")
    return 60 * float(minutes)

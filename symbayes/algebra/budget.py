"""Time limits that work on every platform, in any thread and in a notebook.

A timer thread raises an exception inside the thread that is over its time. That interrupts Python code, which is
all that SymPy and mpmath are; one huge integer operation cannot be interrupted, so the readers bound numbers.
"""

import ctypes
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
_RETRY_SECONDS = 0.05


class OutOfTime(Exception):
    """The work passed its time limit."""


def within(seconds: float, work: Callable[[], T]) -> T:
    """The result of `work()`, or `OutOfTime` after `seconds`. Limits nest."""

    class Expired(BaseException):
        """One class a limit, so that an inner limit or an `except Exception` cannot swallow it."""

    thread = ctypes.c_ulong(threading.get_ident())
    finished, guard = threading.Event(), threading.Lock()

    def watch() -> None:
        wait = seconds
        while not finished.wait(wait):
            with guard:
                if not finished.is_set():
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Expired))
            wait = _RETRY_SECONDS

    def stop() -> None:
        with guard:
            finished.set()

    try:
        try:
            threading.Thread(target=watch, daemon=True).start()
            return work()
        finally:
            stop()
    except Expired:
        raise OutOfTime(f"no answer in {seconds:g} s") from None
    finally:
        finished.set()


def attempt(seconds: float, work: Callable[[], T]) -> T | None:
    """The result of a SymPy routine that may hang or give up with any exception, or None."""
    try:
        return within(seconds, work)
    except Exception:
        return None

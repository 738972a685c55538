"""The errors that users are meant to see."""

import difflib
from collections.abc import Collection


class ZscError(ValueError):
    """A problem the user can fix. The command line prints its message as one line."""


class OutOfTime(ZscError):
    """Work stopped at its time limit or on SIGTERM. It is saved, and can be resumed."""


def choose(kind: str, name: str, choices: Collection[str]) -> str:
    """Return the choice that `name` spells in any letter case, or refuse with the valid ones."""
    typed = str(name).strip().lower()
    if typed in choices:
        return typed
    close = difflib.get_close_matches(typed, choices, n=1)
    hint = f" (did you mean {close[0]}?)" if close else ""
    raise ZscError(f"unknown {kind} {name!r}{hint}; choose from {', '.join(choices)}")

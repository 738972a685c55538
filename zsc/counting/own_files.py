"""Networks given as `FILE.py:Class`, and the list of such files that this user has named.

A run's manifest says where its class came from, but anyone can write a manifest. So a file is run
only if the user has named it, on a command line, in a call or in a study file that they ran.
"""

import json
import os
import re
from pathlib import Path

from zsc.counting.presets import MODELS
from zsc.errors import ZscError, choose
from zsc.store import user_code
from zsc.store.files import write_json
from zsc.store.locks import locked

SOURCES: dict[str, str] = {}  # of the models that this process has loaded, by name


def model_name(model: str, folder: Path = Path()) -> str:
    """The name of a model. One given as `FILE.py:Class`, from `folder`, is loaded and allowed."""
    if not user_code.names_a_file(model):
        return choose("model", model, MODELS)
    source = "{}:{}".format(*user_code.parts(str(model), "Class", folder))
    name = _load(source)
    with locked(_list_file().with_suffix(".lock")):
        others = [other for other in _allowed() if other != source]
        write_json(_list_file(), [*others, source], indent=1)
    return name


def reopen(name: str, recorded: str | None = None) -> None:
    """Load the `recorded` source if it is allowed, or else the last allowed one of that name."""
    allowed = [source for source in _allowed() if _name(source) == name and _file(source).is_file()]
    if allowed:
        _load(recorded if recorded in allowed else allowed[-1])
    elif recorded:
        raise ZscError(
            f"this run's network is {recorded!r}, which you have not named on this account, or "
            "which has moved. If you trust that code, run: zsc allow FILE.py:Class"
        )


def _list_file() -> Path:
    """Not in the cache, which a lab may share."""
    state = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    return state / "zsc" / "allowed.json"


def _allowed() -> list[str]:
    try:
        return json.loads(_list_file().read_bytes())
    except FileNotFoundError:
        return []
    except ValueError as error:
        raise ZscError(f"{_list_file()} is damaged; delete it") from error


def _file(source: str) -> Path:
    return Path(source.rpartition(":")[0])


def _name(source: str) -> str:
    words = re.findall(r"[^\W_]+", f"{_file(source).stem} {source.rpartition(':')[2]}")
    return "-".join(words).lower()


def _load(source: str) -> str:
    from zsc.counting.extend import add_model
    from zsc.models import KINDS, Counter

    path, class_name, name = _file(source), source.rpartition(":")[2], _name(source)
    network = user_code.fetch(path, class_name)
    if not (isinstance(network, type) and issubclass(network, Counter)):
        raise ZscError(f"{path} has no subclass of zsc.models.Counter called {class_name}")
    if KINDS.get(name) is not network:
        add_model(name, getattr(network, "settings", {}), network)
    SOURCES[name] = source
    return name

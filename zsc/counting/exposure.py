"""What each layer has seen in training, and so how new an out-of-distribution split really is."""

from typing import NamedTuple

from zsc.config import Config, DataConfig
from zsc.config.schema import GENERATED
from zsc.stimuli import splits


class Seen(NamedTuple):
    letters: frozenset[str]  # as targets
    luminances: frozenset[float]


def seen_by_layer(config: Config) -> dict[str, Seen]:
    """For the layers that are trained on the task, and for a pretrained ventral network."""
    data = config.data
    seen = {"counter": Seen(frozenset(data.letters), frozenset(data.luminances))}
    if config.ventral and config.pretrain:
        extra = data.test_luminances if config.ventral.test_luminances else ()
        luminances = frozenset(data.luminances + extra)
        generated = config.ventral.letters == GENERATED
        letters = data.letters if generated else config.ventral.letters
        seen["ventral network"] = Seen(frozenset(letters), luminances)
    return seen


def exposure(config: Config, split: str, changed: DataConfig | None = None) -> str:
    """Which layers have seen what `split` means to be new; empty unless it is an OOD split.

    `changed` holds the settings of its scenes, if they are not the run's own.
    """
    scenes = changed or splits(config.data)[split]
    if split in config.data.test_families:
        return "" if scenes.family == config.data.family else "new to every layer"
    letters = set(scenes.letters) if split in ("ood-shape", "ood-both") else set()
    luminances = set(scenes.luminances) if split in ("ood-luminance", "ood-both") else set()
    if not letters and not luminances:
        return ""
    leaks = []
    for layer, seen in seen_by_layer(config).items():
        known = {
            "letters": "".join(sorted(letters & seen.letters)),
            "luminances": ", ".join(f"{value:g}" for value in sorted(luminances & seen.luminances)),
        }
        if what := " and ".join(f"{kind} {values}" for kind, values in known.items() if values):
            leaks.append(f"{layer} saw {what}")
    return "; ".join(leaks) or "new to every layer"

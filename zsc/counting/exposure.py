"""What each layer has seen in training, and so how new an out-of-distribution split really is."""

from typing import NamedTuple

from zsc.config import Config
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
        seen["ventral network"] = Seen(frozenset(config.ventral.letters), luminances)
    return seen


def exposure(config: Config, split: str) -> str:
    """Which layers have seen what `split` means to be new; empty unless it is an OOD split."""
    scenes = splits(config.data)[split]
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

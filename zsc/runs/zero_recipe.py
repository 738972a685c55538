"""How large the numerosity-zero study is."""

from dataclasses import dataclass, replace
from typing import Any

from zsc import devices
from zsc.errors import ZscError, choose
from zsc.hcnn.network import INITIAL_WEIGHTS
from zsc.runs.speed import affordable_recipe


@dataclass(frozen=True)
class Recipe:
    """Images are counted per count and set. A size of 0 leaves its part of the study out."""

    name: str
    repetitions: int  # of matching and categorising
    fresh_images: bool  # for every repetition; or else all deal their trials from the same pools
    initialisations: int  # untrained networks
    initial_weights: str = "fan-in"
    images: int = 40  # counts 0–4
    wide_images: int = 40  # counts 0–30
    pool_images: int = 80  # in each of the training and test pools; 80 make 600 trials


RECIPES = {
    "quick": Recipe("quick", repetitions=20, fresh_images=False, initialisations=8),
    "paper": Recipe("paper", repetitions=50, fresh_images=True, initialisations=100),
}
LIMITS = {
    "repetitions": range(1001),
    "initialisations": range(1001),
    "images": range(4, 201),
    "wide_images": (0, *range(4, 81)),
    "pool_images": range(16, 161, 16),  # the fewest that balance matches against four other counts
}


def resolve(name: str = "auto", **changes: Any) -> Recipe:
    """A recipe with the `changes` that are not None. `auto` is paper on a fast accelerator."""
    name = choose("recipe", name, ("auto", *RECIPES))
    devices.refuse_fallback()
    if name == "auto":
        name = affordable_recipe()
    recipe = replace(RECIPES[name], **{k: v for k, v in changes.items() if v is not None})
    for key, allowed in LIMITS.items():
        if getattr(recipe, key) not in allowed:
            raise ZscError(
                f"{key.replace('_', ' ')} must be one of {allowed[0]}, {allowed[1]}, {allowed[2]}, "
                f"… {allowed[-1]}, not {getattr(recipe, key)}"
            )
    scheme = choose("initial weights", recipe.initial_weights, INITIAL_WEIGHTS)
    recipe = replace(recipe, initial_weights=scheme)
    return recipe if recipe == RECIPES[name] else replace(recipe, name=f"modified {name}")

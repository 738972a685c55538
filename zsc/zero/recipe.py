"""How large the numerosity-zero study is."""

from typing import Any

import attrs

from zsc import devices
from zsc.config.fields import among, between, one_of
from zsc.errors import choose
from zsc.hcnn.network import INITIAL_WEIGHTS
from zsc.training.speed import affordable_recipe


@attrs.frozen
class Recipe:
    """Images are counted per count and set. A size of 0 leaves its part of the study out."""

    name: str
    fresh_images: bool  # for every repetition; or else all deal their trials from the same pools
    repetitions: int = between(0, 1000, 50)  # of matching and categorising
    initialisations: int = between(0, 1000, 100)  # untrained networks
    initial_weights: str = one_of(*INITIAL_WEIGHTS)
    images: int = between(4, 200, 40)  # counts 0–4
    wide_images: int = among((0, *range(4, 81)), 40)  # counts 0–30
    # In each of the training and test pools. 16 are the fewest that balance matches against four
    # other counts, and 80 make 600 trials.
    pool_images: int = among(range(16, 161, 16), 80)


RECIPES = {
    "quick": Recipe("quick", fresh_images=False, repetitions=20, initialisations=8),
    "paper": Recipe("paper", fresh_images=True),
}


def resolve(name: str = "auto", **changes: Any) -> Recipe:
    """A recipe with the `changes` that are not None. `auto` is paper on a fast accelerator."""
    name = choose("recipe", name, ("auto", *RECIPES))
    devices.refuse_fallback()
    if name == "auto":
        name = affordable_recipe()
    recipe = attrs.evolve(RECIPES[name], **{k: v for k, v in changes.items() if v is not None})
    return recipe if recipe == RECIPES[name] else attrs.evolve(recipe, name=f"modified {name}")

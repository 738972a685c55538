"""Any network's activity as a `Recording`. zsc's networks and a user's come through this door."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from zsc.analysis.recording import Recording
from zsc.errors import ZscError

if TYPE_CHECKING:
    from zsc.stimuli import Scenes

# Scenes in, named layers out: each is [scene, unit] or [scene, glimpse, unit].
Network = Callable[["Scenes"], Mapping[str, ArrayLike]]


def record(network: Network, scenes: "Scenes", layer: str) -> Recording:
    """A layer's activity. Outputs with one value a scene, such as an answer, join the trials."""
    if scenes.trials is None:
        raise ZscError(
            'recording needs each scene\'s count: ImageScenes(images, {"count": counts})'
        )
    outputs = network(scenes)
    answers = {name: values for name, values in outputs.items() if np.ndim(values) == 1}
    if layer not in (layers := [name for name in outputs if name not in answers]):
        raise ZscError(f"unknown layer {layer!r}; choose from {', '.join(layers)}")
    fixations = None
    if np.ndim(outputs[layer]) == 3 and scenes.attended is not None:
        height, width = scenes.images(0, 1).shape[1:]
        fixations = scenes.attended / (width, height)
    recording = Recording(outputs[layer], scenes.trials, fixations)
    recording.trials = recording.trials.assign(**answers)
    return recording

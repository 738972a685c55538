"""`python -m experiments.picture RUN`: the README's picture, from a run with distracters.

It shows a scene that the network counts rightly.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit

import zsc
from zsc.report import style
from zsc.report.scenes import draw_scene, example
from zsc.training.inputs import Encoder


@style.styled
def picture(run: zsc.Run) -> Figure:
    scenes, output = run.scenes("ood-both"), run.outputs("ood-both")
    right = run.record(scenes).trials.correct.to_numpy()
    index = example(scenes, among=right & (scenes.distracters == 2))
    image, path = scenes.images(index, index + 1), scenes.fixations[index]
    features = Encoder(run.config, run.ventral).arrays(scenes)["contents"][index]
    answer = scenes.data.counts[output.number_logits[index, -1].argmax()]

    figure, (scene, glimpse, ventral, hidden, marks) = style.panels(1, 5, (2.0, 2.9))
    draw_scene(scene, image[0], path)
    scene.set(title="Scene and gaze", xlabel="12 fixations near the items;\nthe As do not count")
    draw_scene(glimpse, zsc.stimuli.log_polar(image, path[None])[0, -1])
    glimpse.set(
        title="→ A glimpse", xlabel="the view from the red dot:\nsharp at left, coarse at right"
    )
    ventral.imshow(features.T, cmap="RdBu", vmin=-3, vmax=3)
    ventral.set(
        title="→ Ventral stream", xlabel="what lies near the eye:\n10 features × 12 glimpses"
    )
    hidden.imshow(np.tanh(output.hidden[index].T / output.hidden.std() / 2), cmap="Greys")
    hidden.set(title="→ Recurrent layer", xlabel="joins that with\nwhere the eye is")
    marks.imshow(expit(output.map_logits[index, -1]).reshape(6, 6).T, cmap="Blues", vmin=0, vmax=1)
    marks.set(
        title=f"→ Map → “{answer}”", xlabel="which slots hold a target;\nthe count is read from it"
    )
    for panel in figure.axes:
        panel.set(xticks=[], yticks=[], aspect="auto", box_aspect=48 / 42)
        panel.spines[:].set(visible=True, color="#d8dee4")
    return figure


if __name__ == "__main__":
    Path("docs/images/network.png").write_bytes(style.png(picture(zsc.load(sys.argv[1]))))

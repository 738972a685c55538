"""Images a second through the frozen HCNN with noise: ours against eager PyTorch.

Both sides take the same weights and host images in float32 and return the last block's units on
the host. Each figure is the median of three passes after a warm-up; PyTorch gets the best of three
batch sizes, in each of its two memory formats.
"""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import jax
import numpy as np

from benchmarks.timing import row, seconds, show
from zsc import devices, hcnn
from zsc.hcnn import layers, nasr
from zsc.stimuli.dots import dot_images


def torch_hcnn(weights: layers.Weights) -> Any:
    """The HCNN as a PyTorch module under the released key names. `forward` gives the last maps."""
    import torch
    from torch import nn

    class Hcnn(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            modules: list[nn.Module] = []
            for index, (convolution, _) in enumerate(nasr.BLOCKS):
                outputs, inputs, k, _ = weights[f"{convolution}.weight"].shape
                modules += [nn.Conv2d(inputs, outputs, k, padding=k // 2), nn.BatchNorm2d(outputs)]
                modules += [nn.ReLU(inplace=True)] + [nn.MaxPool2d(2)] * (index < 5)
            self.features = nn.Sequential(*modules)
            self.classifier = nn.Linear(*weights["classifier.weight"].shape[::-1])

        def forward(self, x: Any, noise: float = 0.0) -> Any:
            mean, deviation = x.new_tensor([nasr.MEAN, nasr.DEVIATION])[..., None, None]
            x = (x - mean) / deviation
            for module in self.features:
                x = module(x)
                if noise and isinstance(module, nn.Conv2d):
                    x *= x.new_empty(x.shape).normal_(1, noise)
                if isinstance(module, nn.ReLU):
                    x = nn.functional.local_response_norm(x, 15, alpha=1, beta=0.75, k=1)
            return x

    model = Hcnn()
    model.load_state_dict({key: torch.tensor(value) for key, value in weights.items()})
    return model.eval()


def measure() -> list[dict]:
    """A row an implementation; PyTorch's is left out where it is not installed."""
    devices.keep_freed_memory()  # for both sides
    network = hcnn.load("hcnn-untrained")
    images = np.repeat(dot_images(per_cell=6).images[:80, ..., None], 3, axis=3)
    rates = {"zsc": _rate(partial(hcnn.units, network, key=jax.random.key(0)), images)}
    if find_spec("torch"):
        rates["PyTorch, eager"] = _torch_rate(network.weights, images)
    return [row("HCNN with noise", name, rate, "images/s") for name, rate in rates.items()]


def _torch_rate(weights: layers.Weights, images: np.ndarray) -> float:
    import torch

    device = "cpu" if devices.on_cpu() or not torch.cuda.is_available() else "cuda"
    model = torch_hcnn(weights).to(device)

    @torch.no_grad()
    def respond(layout: Any, size: int, pixels: np.ndarray) -> list:
        model.to(memory_format=layout)
        x = torch.from_numpy(pixels).permute(0, 3, 1, 2).to(device).contiguous(memory_format=layout)
        return [model(batch, layers.NOISE).flatten(1).cpu() for batch in x.split(size)]

    layouts = (torch.contiguous_format, torch.channels_last)
    sizes = (2, 4, 8) if device == "cpu" else (10, 20, 40)
    ways = [partial(respond, layout, size) for layout in layouts for size in sizes]
    return _rate(max(ways, key=lambda way: _rate(way, images[: max(sizes)])), images)


def _rate(respond: Callable[[np.ndarray], Any], images: np.ndarray) -> float:
    return len(images) / seconds(partial(respond, images))


if __name__ == "__main__":
    print(devices.describe())
    show(measure())

"""ResNet-18 (He et al., 2016), with the HCNN's noise after every convolution."""

import jax
import jax.numpy as jnp
from jax import lax

from zsc.hcnn import layers
from zsc.hcnn.layers import Keys, Layer, Maps, Shapes

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
WIDTHS = (64, 128, 256, 512)
SIZES = (56, 28, 14, 7)
OUTPUTS = tuple(f"layer{stage}.1.bn2" for stage in (1, 2, 3, 4))
HEAD = "fc"


def _convolutions(widths: tuple[int, ...]) -> list[tuple[str, str, int, int, int]]:
    """Convolution name, batch norm name, inputs, outputs and kernel size."""
    found = [("conv1", "bn1", 3, widths[0], 7)]
    for stage, width in enumerate(widths, 1):
        inputs = found[-1][3]
        for block, index in ((0, 1), (0, 2), (1, 1), (1, 2)):
            name = f"layer{stage}.{block}"
            fan = inputs if (block, index) == (0, 1) else width
            found.append((f"{name}.conv{index}", f"{name}.bn{index}", fan, width, 3))
        if stage > 1:
            name = f"layer{stage}.0.downsample"
            found.append((f"{name}.0", f"{name}.1", inputs, width, 1))
    return found


def shapes(widths: tuple[int, ...] = WIDTHS, classes: int = 1000) -> Shapes:
    """Every entry of the state dict, under torchvision's and timm's names."""
    found: Shapes = {}
    for convolution in _convolutions(widths):
        found |= layers.layer_shapes(*convolution)
    return found | {f"{HEAD}.weight": (classes, widths[-1]), f"{HEAD}.bias": (classes,)}


def freeze(weights: layers.Weights) -> dict[str, Layer]:
    """Every layer, by the name of its convolution."""
    return {name: layers.freeze(weights, name, norm) for name, norm, *_ in _convolutions(WIDTHS)}


def features(frozen: dict[str, Layer], images: Maps, keys: Keys, depth: int) -> list[Maps]:
    """The outputs of stages 1 to `depth` (at most 4)."""

    def layer(name: str, x: Maps, stride: int = 1) -> Maps:
        return layers.apply(frozen[name], x, keys, sorted(frozen).index(name), stride)

    x = jax.nn.relu(layer("conv1", layers.standardise(images, MEAN, DEVIATION), 2))
    margins = ((0, 0), (1, 1), (1, 1), (0, 0))
    x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), margins)
    blocks = []
    for name in (f"layer{stage + 1}.{block}" for stage in range(depth) for block in (0, 1)):
        shortcut = f"{name}.downsample.0"
        skip, stride = (layer(shortcut, x, 2), 2) if shortcut in frozen else (x, 1)
        x = jax.nn.relu(layer(f"{name}.conv1", x, stride))
        x = jax.nn.relu(layer(f"{name}.conv2", x) + skip)
        blocks.append(x)
    return blocks[1::2]

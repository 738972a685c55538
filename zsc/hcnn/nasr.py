"""The hierarchical convolutional network of Nasr, Viswanathan and Nieder (2019)."""

import jax
from jax import lax

from zsc import devices
from zsc.hcnn import layers
from zsc.hcnn.layers import Keys, Layer, Maps, Shapes
from zsc.kernels import fourier

MEAN, DEVIATION = (0.4914, 0.4822, 0.4465), (0.2023, 0.1994, 0.2010)
WIDTHS = (32, 48, 96, 192, 384, 768, 768, 768)
KERNELS = (9, 9, 7, 5, 5, 5, 5, 5)
SIZES = (224, 112, 56, 28, 14, 7, 7, 7)
POOLED = 5
# Each block's convolution and batch norm, as the released state dict names them.
BLOCKS = tuple((f"features.{i}", f"features.{i + 1}") for i in (0, 4, 8, 12, 16, 20, 23, 26))
OUTPUTS = tuple(norm for _, norm in BLOCKS)
HEAD = "classifier"
# On a CPU the first blocks' large maps go a few images at a time, to stay in cache; the later
# blocks' large kernels are read once for the whole batch.
EARLY, PIECE = 3, 4


def shapes(widths: tuple[int, ...] = WIDTHS, classes: int = 1000) -> Shapes:
    """Every entry of the state dict."""
    found: Shapes = {}
    for names, inputs, outputs, k in zip(BLOCKS, (3, *widths[:-1]), widths, KERNELS, strict=True):
        found |= layers.layer_shapes(*names, inputs, outputs, k) | {f"{names[0]}.bias": (outputs,)}
    return found | {f"{HEAD}.weight": (classes, widths[-1]), f"{HEAD}.bias": (classes,)}


def freeze(weights: layers.Weights) -> list[Layer]:
    """The eight blocks; on a CPU their kernels are moved to the frequency domain (1.1 GB)."""
    blocks = [layers.freeze(weights, *names) for names in BLOCKS]
    return _transform(blocks) if devices.on_cpu() else blocks


@jax.jit
def _transform(blocks: list) -> list[Layer]:
    return [
        block._replace(kernel=fourier.transform(block.kernel, size))
        for block, size in zip(blocks, SIZES, strict=True)
    ]


def features(blocks: list[Layer], images: Maps, keys: Keys, depth: int) -> list[Maps]:
    """The outputs of blocks 1 to `depth` (at most 8), each before its pooling."""

    def run(outputs: list[Maps], keys: Keys, indices: range) -> list[Maps]:
        for index in indices:
            x = layers.halve(outputs[-1]) if 0 < index <= POOLED else outputs[-1]
            x = layers.inhibit(jax.nn.relu(layers.apply(blocks[index], x, keys, index)))
            outputs = [*outputs, x]
        return outputs

    x = layers.standardise(images, MEAN, DEVIATION)
    if not devices.on_cpu() or len(x) % PIECE:
        return run([x], keys, range(depth))[1:]
    pieces = jax.tree.map(lambda array: array.reshape(-1, PIECE, *array.shape[1:]), (x, keys))
    early = lax.map(lambda piece: run([piece[0]], piece[1], range(min(EARLY, depth)))[1:], pieces)
    return run([x.reshape(-1, *x.shape[2:]) for x in early], keys, range(EARLY, depth))

"""Every setting, with its paper value as the default and its valid values beside it."""

from functools import partial
from typing import Any

import attrs

from zsc.config import fields
from zsc.config.fields import between, flag, one_of, some_of, word

# Five rows of four pixels: one hex digit a row, top first, high bit on the left.
GLYPHS = {
    "A": "69F99", "B": "E9E9E", "C": "78887", "D": "E999E", "E": "F8E8F", "F": "F8E88",
    "G": "78B97", "H": "99F99", "I": "E444E", "J": "11196", "K": "9ACA9", "L": "8888F",
    "N": "9DB99", "O": "69996", "P": "E9E88", "R": "E9EA9", "S": "7861E", "T": "E4444",
    "U": "99996", "Y": "AA444", "Z": "F124F",
}  # fmt: skip
DISTRACTER = "A"
LETTER_HEIGHT, LARGEST_ITEM = 5, 7  # pixels
GENERATED = "generated"
FAMILIES = (
    *("discs", "rings", "crosses", "triangles", "letters"),
    *("squares", "frames", "diamonds", "saltires", "digits"),  # recipes are chosen on these
)
MAX_SEED = 2**31 - 1
glyphs = partial(
    fields.letters, "".join(GLYPHS).replace(DISTRACTER, ""), note="A is the distracter"
)


@attrs.frozen
class DataConfig:
    """The scenes and how they are looked at. All seeds of a sweep share them."""

    train_size: int = between(1, 2_000_000, 100_000)
    test_size: int = between(1, 1_000_000, 5_000)
    seed: int = between(0, MAX_SEED, 0)
    letters: str = glyphs("BCDE")
    test_letters: str = glyphs("FGHJ")
    luminances: tuple[float, ...] = between(0, 1, (0.1, 0.4, 0.7))
    test_luminances: tuple[float, ...] = between(0, 1, (0.3, 0.6, 0.9))
    contrast: float = between(0, 1, 0.0)  # the exact luminance difference; 0 allows any
    min_contrast: float = between(0, 1, 0.0)
    noise: float = between(0, 10, 0.05)
    noise_spread: float = between(0, 1, 0.0)  # a scene's noise is uniform in noise × (1 ± this)
    family: str = one_of("grid", GENERATED, *FAMILIES)  # the letters above, or scattered shapes
    test_families: tuple[str, ...] = some_of(*FAMILIES)
    item_size: tuple[int, ...] = between(3, LARGEST_ITEM, (LETTER_HEIGHT,))  # each item draws one
    grid: int = between(2, 12, 6)
    min_count: int = between(0, 144, 1)
    max_count: int = between(0, 144, 5)
    min_distracters: int = between(0, 143, 0)
    max_distracters: int = between(0, 143, 0)
    min_kinds: int = between(1, 20, 1)  # different target letters within one scene
    max_kinds: int = between(1, 20, 1)
    glimpses: int = between(1, 256, 12)
    gaze: str = one_of("items", "bounded", "uniform", "centre", "saliency", "custom")
    fixed_share: float = between(0, 1, 0.0)  # of scenes seen from the centre alone
    covert: bool = flag(True)  # whether those scenes keep the positions of free viewing

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of an image."""
        return 7 * self.grid + 6, 6 * self.grid + 6

    @property
    def slots(self) -> int:
        return self.grid**2

    @property
    def counts(self) -> range:
        return range(self.min_count, self.max_count + 1)

    @property
    def luminance_pairs(self) -> list[tuple[float, float]]:
        """Every (foreground, background) that a scene may have."""
        pairs = [(a, b) for a in self.luminances for b in self.luminances if a != b]
        pairs = [(a, b) for a, b in pairs if abs(a - b) > self.min_contrast - 1e-9]
        return [
            (a, b) for a, b in pairs if not self.contrast or abs(abs(a - b) - self.contrast) < 1e-9
        ]


@attrs.frozen
class ModelConfig:
    """The counting network. Every control is a value here."""

    kind: str = word("rnn", "rnn, cnn, mlp, or a name given to add_model")
    contents: str = one_of("glimpses", "ventral", "end-to-end", "image", "none")
    positions: bool = flag(True)
    misaligned: bool = flag(False)
    map_loss: bool = flag(True)
    hidden: int = between(2, 16_384, 1024)
    maps: int = between(1, 1024, 56)  # of each CNN convolution
    dropout: float = between(0, 0.99, 0.5)
    xavier: bool = flag(True)  # for the recurrent and hidden-to-out matrices
    standardise: bool = flag(False)  # shift and scale the inputs by fixed constants
    cells: int = between(0, 1024, 0)  # pool each glimpse into so many values; 0 keeps it whole
    unsigned: bool = flag(
        False
    )  # contents units take the absolute value, to ignore contrast's sign
    spread: bool = flag(False)  # start each position unit as an edge somewhere across the image


@attrs.frozen
class TrainConfig:
    """The optimiser and its schedule."""

    epochs: int = between(1, 100_000, 300)
    batch_size: int = between(1, 65_536, 512)
    optimizer: str = one_of("amsgrad", "muon")
    schedule: str = one_of("step", "constant", "trapezoid")
    learning_rate: float = between(1e-12, 1e3, 1e-3)
    weight_decay: float = between(0, 100, 1e-5)
    clip: float = between(0, 1e6, 2.0)  # global gradient norm; 0 turns clipping off
    reorder: bool = flag(True)  # give each batch's glimpses a new order


@attrs.frozen
class VentralConfig:
    """The ventral network, and the scenes that it is pretrained on."""

    seed: int = between(0, MAX_SEED, 0)
    scenes: int = between(1, 1_000_000, 40_000)
    letters: str = glyphs("BCDEFGHJ", alternative=GENERATED)
    test_luminances: bool = flag(True)  # whether half of its scenes have the test luminances
    maps: tuple[int, ...] = between(1, 1024, (10, 10, 10))
    strides: tuple[int, ...] = between(1, 3, (1, 1, 1))
    templates: int = between(0, 16_384, 0)  # dense units that ignore the sign of the contrast
    hidden: int = between(1, 16_384, 50)
    dropout: float = between(0, 0.99, 0.4)
    whiten: bool = flag(False)  # decorrelate the frozen features
    direction: bool = flag(False)  # learn where the near items lie, as well as how near

    @property
    def outputs(self) -> int:
        """The proximity of distracters and of targets, and perhaps an (x, y) for each."""
        return 6 if self.direction else 2


@attrs.frozen
class Config:
    """All that decides a seed's result, apart from the seed."""

    task: str
    model_name: str
    recipe: str
    data: DataConfig
    model: ModelConfig
    train: TrainConfig
    ventral: VentralConfig | None = None
    pretrain: TrainConfig | None = None

    def settings(self) -> dict[str, Any]:
        """Every value under its dotted key, such as `train.epochs`."""
        return {
            f"{name}.{key}": value
            for name in SECTIONS
            if (section := getattr(self, name))
            for key, value in attrs.asdict(section).items()
        }


SECTIONS: dict[str, type] = {
    "data": DataConfig,
    "model": ModelConfig,
    "train": TrainConfig,
    "ventral": VentralConfig,
    "pretrain": TrainConfig,
}

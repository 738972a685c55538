"""Items as small bitmaps: letters, families of regular shapes, and generated shapes and glyphs."""

from collections.abc import Callable, Iterable

import numpy as np
import scipy
from jaxtyping import Bool, Int

from zsc.config.schema import DISTRACTER, GENERATED, GLYPHS, LARGEST_ITEM, LETTER_HEIGHT

Bitmap = Bool[np.ndarray, "y x"]
Bitmaps = Bool[np.ndarray, "shape y x"]  # each in the top left corner of a LARGEST_ITEM square
DRAWS = 20_000  # candidates for generated shapes of one size, and for generated glyphs

_DIGITS = ("6BD96", "26227", "E168F", "E161E", "99F11", "F8E1E", "68E96", "F1244", "69696", "69716")
# Whether the pixel at (x, y) from the centre is inked, in a shape that reaches r from its centre.
_RULES: dict[str, Callable[[np.ndarray, np.ndarray, float], np.ndarray]] = {
    "discs": lambda x, y, r: np.hypot(x, y) <= r,
    "rings": lambda x, y, r: (np.hypot(x, y) <= r) & (np.hypot(x, y) > r - 1.1),
    "crosses": lambda x, y, r: np.minimum(abs(x), abs(y)) < 1,
    "triangles": lambda x, y, r: 2 * abs(x) <= y + r + 0.5,
    "squares": lambda x, y, r: np.maximum(abs(x), abs(y)) < r,
    "frames": lambda x, y, r: np.maximum(abs(x), abs(y)) > r - 1,
    "diamonds": lambda x, y, r: abs(x) + abs(y) <= r,
    "saltires": lambda x, y, r: abs(x) == abs(y),
}
_FONTS = {"letters": tuple(GLYPHS.values()), "digits": _DIGITS}


def glyph(rows: str, height: int = LETTER_HEIGHT) -> Bitmap:
    """From five hex digits, a row each. Another height repeats or drops rows and columns."""
    bits = np.array([[int(row, 16) >> bit & 1 for bit in (3, 2, 1, 0)] for row in rows], bool)
    width = round(height * 4 / LETTER_HEIGHT)
    y = (np.arange(height) + 0.5) * LETTER_HEIGHT / height
    x = (np.arange(width) + 0.5) * 4 / width
    return bits[np.ix_(y.astype(int), x.astype(int))]


def padded(bitmaps: Iterable[Bitmap]) -> Bitmaps:
    listed = list(bitmaps)
    squares = np.zeros((len(listed), LARGEST_ITEM, LARGEST_ITEM), bool)
    for square, bitmap in zip(squares, listed, strict=True):
        square[: bitmap.shape[0], : bitmap.shape[1]] = bitmap
    return squares


def extents(bitmaps: Bitmaps) -> Int[np.ndarray, "shape 2"]:
    """Width and height."""
    places = np.arange(1, LARGEST_ITEM + 1)
    return np.stack([(bitmaps.any(axis) * places).max(axis=1) for axis in (1, 2)], axis=1)


def family(name: str, size: int, rng: np.random.Generator) -> Bitmaps:
    """A family's shapes that are `size` pixels high. Letters and digits are never under five."""
    if name == GENERATED:
        return _generated_shapes(size, rng)
    if name in _FONTS:
        return padded(glyph(rows, max(size, LETTER_HEIGHT)) for rows in _FONTS[name])
    y, x = np.indices((size, size)) - (size - 1) / 2
    shape = _RULES[name](x, y, size / 2)
    return padded(np.rot90(shape, turn) for turn in range(4))


def _generated_shapes(size: int, rng: np.random.Generator) -> Bitmaps:
    """Connected blobs and speckles from thresholded noise, their outlines, and straight strokes.

    None equals a shape of a named family.
    """
    noise = rng.standard_normal((DRAWS, size, size))
    smooth = scipy.ndimage.gaussian_filter(noise, size / 5, axes=(1, 2))
    field = np.where(rng.random((DRAWS, 1, 1)) < 0.3, noise, smooth)
    ranks = field.reshape(DRAWS, -1).argsort(axis=1).argsort(axis=1).reshape(field.shape)
    hollow = rng.random((DRAWS, 1, 1)) < 0.4
    share = rng.uniform(np.where(hollow, 0.7, 0.3), 1)  # only a large blob has an inside
    ink = ranks < share * size**2
    neighbours = scipy.ndimage.generate_binary_structure(2, 1)[None]
    ink &= ~(hollow & scipy.ndimage.binary_erosion(ink, neighbours))
    ink = np.where(rng.random((DRAWS, 1, 1)) < 0.4, _strokes(size, rng), ink)

    fills_height = ink[:, 0].any(axis=1) & ink[:, -1].any(axis=1) & ink[:, :, 0].any(axis=1)
    shapes = padded(ink[fills_height & _connected(ink) & (ink.sum(axis=(1, 2)) > size)])
    named = np.concatenate([family(name, size, rng) for name in (*_RULES, *_FONTS)])
    return shapes[_distance(shapes, named) > 0]


def _strokes(size: int, rng: np.random.Generator) -> Bitmaps:
    """Two to four lines a pixel thick, each between random points near the edges."""
    ends = rng.uniform(-size / 2, 1.5 * size, (2, DRAWS, 4, 1, 2)).clip(0, size - 1).round()
    along = np.linspace(0, 1, size)[:, None]
    y, x = np.moveaxis(np.rint(ends[0] + along * (ends[1] - ends[0])).astype(int), -1, 0)
    shape, line = np.nonzero(np.arange(4) < rng.integers(2, 5, (DRAWS, 1)))
    ink = np.zeros((DRAWS, size, size), bool)
    ink[shape[:, None], y[shape, line], x[shape, line]] = True
    return ink


def label_each(ink: Bool[np.ndarray, "image y x"]) -> tuple[Int[np.ndarray, "image y x"], int]:
    """Number the connected patches of all images from 1. Pixels touch at a side or a corner."""
    touching = np.zeros((3, 3, 3), bool)
    touching[1] = True
    return scipy.ndimage.label(ink, touching)


def _connected(ink: Bitmaps) -> Bool[np.ndarray, " shape"]:
    labels, _ = label_each(ink)
    first = np.where(ink, labels, labels.max()).min(axis=(1, 2))
    return labels.max(axis=(1, 2)) == first


def _distance(shapes: Bitmaps, others: Bitmaps) -> Int[np.ndarray, " shape"]:
    """In how many pixels each shape differs from the nearest of the others."""
    nearest = np.full(len(shapes), shapes[0].size)
    for other in others:
        nearest = np.minimum(nearest, (shapes != other).sum(axis=(1, 2)))
    return nearest


def generated_glyphs(letters: str, avoided: str, rng: np.random.Generator) -> Bitmaps:
    """Stand-ins for unknown letters, at least 3 pixels from A and 2 from each `avoided` letter.

    In equal shares: A with pixels flipped, A with rows replaced, rows of `letters` and of their
    mirror images recombined, and random pixels.
    """
    each = DRAWS // 4
    distracter = glyph(GLYPHS[DISTRACTER])
    rows = np.concatenate([glyph(GLYPHS[letter]) for letter in letters + DISTRACTER])
    rows = np.concatenate([rows, rows[:, ::-1]])

    def recombined() -> Bitmaps:
        return rng.choice(rows, (each, LETTER_HEIGHT))

    order = rng.random((each, distracter.size)).argsort(axis=1).reshape(each, *distracter.shape)
    flipped = distracter ^ (order < rng.integers(3, 7, (each, 1, 1)))
    replaced = np.where(rng.random((each, LETTER_HEIGHT, 1)) < 0.4, recombined(), distracter)
    speckled = rng.random(flipped.shape) < rng.uniform(0.35, 0.7, (each, 1, 1))
    glyphs = padded(np.concatenate([flipped, replaced, recombined(), speckled]))

    unlike_a = _distance(glyphs, padded([distracter])) >= 3
    new = _distance(glyphs, padded(glyph(GLYPHS[letter]) for letter in avoided)) >= 2
    return glyphs[unlike_a & new & (glyphs.sum(axis=(1, 2)) >= 7)]

"""The one reader of image files."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from jaxtyping import Float
from PIL import Image, ImageOps, ImageStat

from zsc import memory
from zsc.errors import ZscError

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".pgm", ".ppm")
Paths = Iterable[str | os.PathLike[str]] | str | os.PathLike[str]


def read_images(paths: Paths) -> Float[np.ndarray, "image y x *rgb"]:
    """Image files of one size, or folders of them, as float32 in 0–1 and the right way up.

    The result is [image, y, x] if every pixel is grey, and otherwise [image, y, x, 3].
    """
    files = image_paths(paths)
    width, height = open_image(files[0]).size
    images = _room_for((len(files), height, width, 1))
    for place, path in enumerate(files):
        image = pixels(open_image(path))
        if image.shape[:2] != (height, width):
            raise ZscError(
                f"images must be of one size: {files[0]} is {width} × {height} pixels, "
                f"and {path} is {image.shape[1]} × {image.shape[0]}"
            )
        if (image == image[..., :1]).all():
            image = image[..., :1]
        elif images.shape[-1] == 1:
            grey, images = images[:place], _room_for((len(files), height, width, 3))
            images[:place] = grey
        images[place] = image
    return images[..., 0] if images.shape[-1] == 1 else images


def image_paths(paths: Paths) -> list[Path]:
    """The files in the order given. A folder's images come by name, with 2 before 10."""
    files = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = Path(given).expanduser()
        files += sorted(images_in(path), key=_natural_order) if path.is_dir() else [path]
    if not files:
        raise ZscError("no image files were given")
    return files


def images_in(folder: Path) -> list[Path]:
    """A folder's image files, in no order; there must be one."""
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    found = [path for path in visible if path.suffix.lower() in SUFFIXES]
    if not found:
        raise ZscError(f"{folder} holds no images ({', '.join(SUFFIXES)})")
    return found


def open_image(path: Path) -> Image.Image:
    """An upright, opaque image: 8-bit RGB, or grey floats in 0–1 if the file is deeper."""
    try:
        with Image.open(path) as file:
            # A camera's MPO is a JPEG with previews attached.
            frames = 1 if file.format == "MPO" else getattr(file, "n_frames", 1)
            image = ImageOps.exif_transpose(file)
    except FileNotFoundError as error:
        raise ZscError(f"{path} does not exist") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ZscError(f"{path} is not a readable image ({error}); replace it") from error
    if frames > 1:
        raise ZscError(f"{path} holds {frames} frames; save each as a file of its own")
    if image.mode.startswith(("I", "F")):
        return _deep_grey(image, path)
    return _opaque(image) if image.has_transparency_data else image.convert("RGB")


def pixels(image: Image.Image) -> Float[np.ndarray, "y x 3"]:
    """The values of an `open_image`, in 0–1."""
    values = np.asarray(image, np.float32)
    return np.dstack([values] * 3) if image.mode == "F" else values / 255


def _deep_grey(image: Image.Image, path: Path) -> Image.Image:
    """Pillow's own conversions clip these at 255."""
    values, white = np.asarray(image, np.float32), 1 if image.mode == "F" else 65_535
    if not 0 <= values.min() <= values.max() <= white:
        raise ZscError(
            f"{path} must hold values from 0 to {white:,}, "
            f"and they run from {values.min():g} to {values.max():g}"
        )
    return Image.fromarray(values / white)


def _opaque(image: Image.Image) -> Image.Image:
    """Dark drawings are laid on white, and light ones on black, so that neither vanishes."""
    image = image.convert("RGBA")
    drawn = ImageStat.Stat(image.convert("L"), image.getchannel("A"))
    dark = drawn.sum[0] < 128 * drawn.count[0]
    ground = Image.new("RGBA", image.size, "white" if dark else "black")
    return Image.alpha_composite(ground, image).convert("RGB")


def _room_for(shape: tuple[int, int, int, int]) -> np.ndarray:
    count, height, width, channels = shape
    size = 4 * height * width * (count * channels + 12)  # with the copies of one image
    memory.require(size, f"reading {count:,} images", "read fewer at a time")
    return np.empty(shape, np.float32)


def _natural_order(path: Path) -> list[str | int]:
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if part.isdecimal() else part for part in parts]

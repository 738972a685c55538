import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from zsc import ZscError
from zsc.hcnn import images as training_images
from zsc.stimuli import read_images

DOT = np.zeros((24, 16), bool)
DOT[:8, :8] = True
GREY = np.where(DOT, 0.8, 0.2)
BYTES = Image.fromarray((GREY * 255).round().astype(np.uint8))
WORDS = (GREY * 65_535).round().astype(np.uint16)


@pytest.mark.parametrize(
    "name, image",
    [
        ("bytes.PNG", BYTES),
        ("rgb.bmp", BYTES.convert("RGB")),
        ("rgba.png", BYTES.convert("RGBA")),
        ("palette.gif", BYTES.convert("P")),
        ("cmyk.tif", BYTES.convert("CMYK")),
        ("words.png", Image.fromarray(WORDS)),
        ("words.pgm", Image.fromarray(WORDS)),
        ("big-endian.tif", Image.fromarray(WORDS.astype(">u2"))),
        ("floats.tif", Image.fromarray(GREY.astype(np.float32))),
    ],
)
def test_every_depth_and_mode_gives_the_same_grey(tmp_path, name, image):
    image.save(tmp_path / name)
    np.testing.assert_allclose(read_images(str(tmp_path / name)), GREY[None], atol=1e-6)
    crop = training_images.read(tmp_path / name, 14, np.zeros(3))
    np.testing.assert_allclose(crop, np.dstack([GREY[:14, :14]] * 3), atol=1e-6)


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_a_photograph_is_turned_upright(tmp_path, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    BYTES.rotate(90, expand=True).save(tmp_path / f"sideways.{suffix}", exif=exif)
    np.testing.assert_allclose(read_images(tmp_path), GREY[None], atol=0.02)


@pytest.mark.parametrize("ink", [0, 255])
def test_dots_on_a_transparent_ground_stay_visible(tmp_path, ink):
    layers = np.dstack([np.full(DOT.shape, ink), 255 * DOT]).astype(np.uint8)
    Image.fromarray(layers).save(tmp_path / "dots.png")
    np.testing.assert_array_equal(read_images(tmp_path)[0], DOT if ink else ~DOT)


def test_a_folder_is_read_in_order_and_in_colour_if_one_image_has_it(tmp_path):
    BYTES.save(tmp_path / "scene 2.png")
    ImageOps.colorize(BYTES, "black", "red").save(tmp_path / "scene 10.png")
    (tmp_path / "._scene 2.png").write_text("macOS leaves these")
    expected = [np.dstack([GREY] * 3), GREY[..., None] * [1, 0, 0]]
    np.testing.assert_allclose(read_images([tmp_path]), expected, atol=0.005)


def test_bad_images_name_the_file_and_the_cause(tmp_path):
    BYTES.save(tmp_path / "good.png")
    BYTES.resize((5, 4)).save(tmp_path / "small.png")
    BYTES.save(tmp_path / "stack.tif", append_images=[BYTES])
    BYTES.convert("F").save(tmp_path / "floats.tif")
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:50])
    for name, cause in {
        "small.png": "is 5 × 4",
        "stack.tif": "holds 2 frames",
        "floats.tif": "must hold values from 0 to 1",
        "cut.png": "is not a readable image",
        "absent.png": "does not exist",
    }.items():
        with pytest.raises(ZscError, match=f"{name} {cause}"):
            read_images([tmp_path / "good.png", tmp_path / name])

"""What must hold of any settings, any file and any image. The examples are the same every time."""

import json

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from populations import participant
from scipy.io import savemat
from skimage.transform import warp_polar

from zsc import ZscError
from zsc.analysis import read_recording
from zsc.config.values import KEYS, build, parse
from zsc.counting.settings import resolve
from zsc.human import read_trials
from zsc.stimuli import log_polar, read_images


def examples(count):
    return settings(max_examples=count, derandomize=True, deadline=None, database=None)


SCALARS = (
    st.none() | st.booleans() | st.integers(-2, 20) | st.floats() | st.text("BC01.,e- ", max_size=5)
)
SEEDS = st.integers(0, 2**32 - 1)


@examples(300)
@given(st.sampled_from(sorted(KEYS)), SCALARS | st.lists(SCALARS, max_size=3))
def test_any_setting_is_refused_clearly_or_runs_as_given_and_survives_saving(key, value):
    try:
        config = resolve("distracters", recipe="paper", overrides={key: value})
    except ZscError:
        return
    saved = json.loads(json.dumps(config.settings(), allow_nan=False))
    assert config.settings()[key] == parse({key: value})[key]
    assert build(config.task, config.model_name, config.recipe, saved) == config


@examples(100)
@given(st.integers(1, 100_000), st.floats(0, 10), st.lists(st.floats(0, 1), max_size=4))
def test_a_typed_value_is_the_value(epochs, noise, luminances):
    values = {"train.epochs": epochs, "data.noise": noise, "data.luminances": tuple(luminances)}
    assert parse({key.upper(): f" {value} " for key, value in values.items()}) == values


@examples(40)
@given(
    separator=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    case=st.sampled_from([str, str.upper, str.lower]),
    title=st.sampled_from(["", "Counting, part 2\n", "\n\n"]),
    order=st.permutations(list(participant(1))),
)
def test_trials_read_alike_however_they_were_saved(
    tmp_path_factory, separator, line_end, encoding, case, title, order
):
    table, path = participant(1, trials=3), tmp_path_factory.mktemp("trials") / "one.csv"
    text = title + table[order].rename(columns=case).to_csv(sep=separator, index=False) + "\n"
    path.write_text(text, encoding, newline=line_end)
    trials = read_trials(path)
    assert trials.correct.tolist() == table.Accuracy.tolist()
    assert (trials.gaze == "fixed").tolist() == (table.View == 1).tolist()
    assert (trials.task == "simple").tolist() == (table.Task == 1).tolist()


@examples(30)
@given(
    SEEDS,
    st.lists(st.integers(2, 5), min_size=2, max_size=3),
    st.sampled_from(["f4", "f8", "u1", "i2"]),
    st.booleans(),
)
def test_activity_reads_back_from_either_format(tmp_path_factory, seed, shape, dtype, matlab):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("arrays")
    arrays = {
        "activity": (100 * rng.random(shape)).astype(dtype),
        "count": rng.integers(0, 9, shape[0]),
    }
    path = folder / ("a.mat" if matlab else "a.npz")
    savemat(path, arrays) if matlab else np.savez(path, **arrays)
    recording = read_recording(path)
    np.testing.assert_array_equal(recording.activity, arrays["activity"])
    np.testing.assert_array_equal(recording.trials["count"], arrays["count"])


@examples(20)
@given(SEEDS, st.integers(2, 9), st.integers(2, 9), st.sampled_from(["png", "tif", "bmp"]))
def test_an_image_reads_back(tmp_path_factory, seed, height, width, suffix):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)
    path = tmp_path_factory.mktemp("images") / f"a.{suffix}"
    Image.fromarray(pixels).save(path)
    np.testing.assert_allclose(read_images(path)[0], pixels / 255, atol=1e-6)


@examples(10)
@given(SEEDS, st.integers(6, 40), st.integers(6, 40))
def test_the_retina_equals_scikit_images_warp_at_any_size_and_place(seed, height, width):
    rng = np.random.default_rng(seed)
    image, (x, y) = rng.random((height, width)), rng.integers(0, (width, height))
    expected = warp_polar(image, (y, x), scaling="log", mode="edge", output_shape=image.shape)
    np.testing.assert_allclose(log_polar(image[None], [[[x, y]]])[0, 0], expected, atol=1e-5)

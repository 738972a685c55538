from dataclasses import replace

import numpy as np
import pytest
from attrs import evolve
from skimage.transform import warp_polar

from zsc import ZscError
from zsc.config import DataConfig
from zsc.counting.settings import resolve
from zsc.stimuli import LetterScenes, gaze, layouts, log_polar, make_scenes, split_scenes, splits
from zsc.stimuli.letters import GAZES

DISTRACTERS = DataConfig(max_distracters=2)


def given(letters, luminance, points=None):
    layout = layouts.on_grid(letters, DISTRACTERS, np.random.default_rng())
    free = np.zeros(len(letters), bool)
    return LetterScenes(evolve(DISTRACTERS, noise=0), "", letters, layout, luminance, points, free)


def paint(letters, luminance):
    return given(letters, luminance).images()


def nearest_offsets(scenes):
    offsets = scenes.points[:, :, None] - gaze.slot_centres(scenes.data.grid)
    distance = np.where(scenes.letters[:, None] > 0, np.linalg.norm(offsets, axis=-1), np.inf)
    return np.take_along_axis(offsets, distance.argmin(-1)[..., None, None], axis=2)[:, :, 0]


@pytest.mark.parametrize("seed", range(3))
def test_counts_are_balanced_and_crossed_with_distracters(seed):
    scenes = make_scenes(evolve(DISTRACTERS, seed=seed), "train", 1500)
    cells, sizes = np.unique([scenes.count, scenes.distracters], axis=1, return_counts=True)
    assert cells.T.tolist() == [[n, d] for n in range(1, 6) for d in range(3)]
    assert set(sizes) == {100}
    for letters, targets in zip(scenes.letters, scenes.target_map, strict=True):
        assert len(set(letters[targets])) == 1
    assert np.ptp(scenes.target_map.mean(axis=0)) < 0.06


@pytest.mark.parametrize("grid", [3, 6, 9])
def test_glyphs_lie_in_their_slots_and_never_touch(grid):
    data = DataConfig(grid=grid, letters="E", noise=0, max_count=9)
    scenes = make_scenes(data, "train", 90)
    ink = scenes.images() == scenes.luminance[:, :1, None]
    assert ink.shape[1:] == data.shape
    assert (ink.sum(axis=(1, 2)) == 13 * scenes.count).all()  # an E has 13 pixels
    for scene, slot in np.argwhere(scenes.letters):
        y, x = 4 + 7 * (slot % grid), 4 + 6 * (slot // grid)
        assert ink[scene, y : y + 5, x : x + 4].sum() == 13
        assert ink[scene, y : y + 5, x].all()
        assert (
            np.abs(gaze.to_pixels(gaze.slot_centres(grid)[slot], grid) - (x + 1.5, y + 2)).max()
            <= 2
        )


def test_each_split_has_its_own_letters_and_luminances():
    old, new = ("BCDE", (0.1, 0.4, 0.7)), ("FGHJ", (0.3, 0.6, 0.9))
    expected = {"train": old, "validation": old, "ood-shape": (new[0], old[1])}
    expected |= {"ood-luminance": (old[0], new[1]), "ood-both": new}
    data = DataConfig(train_size=200, test_size=200)
    assert list(splits(data)) == list(expected)
    layouts = set()
    for split, (letters, luminances) in expected.items():
        scenes = split_scenes(data, split)
        assert bytes(np.unique(scenes.letters)[1:]).decode() == letters
        np.testing.assert_allclose(np.unique(scenes.luminance), luminances, rtol=1e-6)
        assert len(np.unique(scenes.luminance, axis=0)) == 6
        layouts.add(scenes.target_map.tobytes())
    assert len(layouts) == 5


def test_noise_is_the_same_whichever_range_is_drawn():
    scenes = make_scenes(DISTRACTERS, "train", 1100)
    images = scenes.images()
    np.testing.assert_array_equal(scenes.images(490, 1020), images[490:1020])
    noise = images - paint(scenes.letters, scenes.luminance)
    assert noise.std() == pytest.approx(0.05, rel=0.01)
    assert abs(np.corrcoef(noise[0].ravel(), noise[500].ravel())[0, 1]) < 0.1
    other = replace(scenes, split="validation").images(0, 1) - images[0] + noise[0]
    assert abs(np.corrcoef(noise[0].ravel(), other.ravel())[0, 1]) < 0.1
    assert images.min() < 0 and images.dtype == np.float32


def test_fixations_are_dealt_evenly_over_all_items(monkeypatch):
    monkeypatch.setattr(gaze, "JITTER", 1e-4)
    scenes = make_scenes(DISTRACTERS, "train", 3000)
    distance = np.linalg.norm(scenes.points[:, :, None] - gaze.slot_centres(6), axis=-1)
    visits, occupied = (distance < 1e-3).sum(axis=1), scenes.letters > 0
    assert (visits[~occupied] == 0).all()
    fair = 12 / occupied.sum(axis=1, keepdims=True)
    assert (np.abs(visits - fair)[occupied] < 1).all()
    assert abs((visits - fair)[scenes.distracter_map].mean()) < 0.03  # spare ones favour no kind


def test_fixations_scatter_as_the_authors_do():
    scenes = make_scenes(DataConfig(), "train", 3000)
    assert 0 <= scenes.points.min() <= scenes.points.max() <= 1
    in_image = nearest_offsets(scenes) * (36 / 42, 42 / 48)
    np.testing.assert_allclose(in_image.std(axis=(0, 1)), 0.061, atol=0.005)


def test_other_gaze_policies_leave_the_images_alone():
    made = {
        policy: make_scenes(DataConfig(gaze=policy, min_count=0), "train", 600)
        for policy in ("items", "uniform", "centre", "bounded")
    }
    np.testing.assert_array_equal(made["items"].images(), made["uniform"].images())
    assert (made["centre"].fixations == (21, 24)).all()
    empty = made["items"].count == 0
    for points in (made["uniform"].points, made["items"].points[empty]):
        assert points.std() == pytest.approx(12**-0.5, rel=0.03)
    single = made["bounded"].count == 1
    assert 0.08 < np.abs(nearest_offsets(made["bounded"])[single]).max() <= 0.57 * 0.16 + 1e-6


def test_coherence_levels_have_their_number_of_letters():
    data = resolve("coherence", overrides={"data.test_size": 100}).data
    for level in range(1, 5):
        scenes = split_scenes(data, f"kinds-{level}")
        kinds = [len(set(letters) - {0}) for letters in scenes.letters]
        np.testing.assert_array_equal(kinds, np.minimum(level, scenes.count))


def test_gaze_scenes_follow_the_human_experiment():
    scenes = split_scenes(
        resolve("gaze-distracters", overrides={"data.train_size": 240}).data, "train"
    )
    assert (set(scenes.count), set(scenes.distracters)) == ({3, 4, 5, 6}, {1, 2, 3})
    np.testing.assert_allclose(np.ptp(scenes.luminance, axis=1), 0.3, rtol=1e-5)
    assert np.bincount(scenes.count[scenes.fixed])[3:].tolist() == [30] * 4


@pytest.mark.parametrize("shape", [(48, 42), (27, 24)])
def test_glimpses_equal_scikit_image_corners_included(shape):
    rng, (rows, columns) = np.random.default_rng(0), shape
    images = rng.random((2, *shape), np.float32)
    corners = [(x, y) for x in (0, columns - 1) for y in (0, rows - 1)]
    fixations = np.array([[*corners, *rng.integers(0, (columns, rows), (4, 2))] for _ in images])
    expected = [
        [
            warp_polar(image, (y, x), scaling="log", mode="edge", output_shape=shape)
            for x, y in points
        ]
        for image, points in zip(images.astype(float), fixations, strict=True)
    ]
    np.testing.assert_allclose(log_polar(images, fixations), expected, atol=1e-6)


def test_proximity_falls_linearly_to_zero_at_three_jitters():
    letters = np.zeros((1, 36), np.uint8)
    letters[0, [0, 1, 35]] = list(b"BBA")  # at (0.1, 0.1), (0.1, 0.26) and (0.9, 0.9)
    points = np.array([[[0.1, 0.1], [0.9, 0.9 - 0.111], [0.5, 0.5]]])
    scenes = given(letters, np.zeros((1, 2)), points)
    expected = [[0, 2 - 0.16 / 0.222], [0.5, 0], [0, 0]]
    np.testing.assert_allclose(scenes.proximity[0], expected, atol=1e-6)


def test_a_users_gaze_and_ours_come_through_one_door():
    ours = make_scenes(DataConfig(gaze="uniform"), "train", 20)
    passed = make_scenes(DataConfig(), "train", 20, GAZES["uniform"])
    policy = gaze.scene_by_scene(lambda rng, items, glimpses: rng.random((glimpses, 2)))
    users = make_scenes(DataConfig(), "train", 20, policy)
    np.testing.assert_array_equal(passed.points, ours.points)
    np.testing.assert_array_equal(users.images(), ours.images())
    assert users.points.shape == ours.points.shape and users.points.std() > 0.25


@pytest.mark.parametrize(
    ("images", "fixations", "cause"),
    [
        (np.zeros((48, 42)), [[[1, 1]]], "images must be"),
        (np.full((1, 48, 42), np.nan), [[[1, 1]]], "NaN"),
        (np.full((1, 48, 42), 300), [[[1, 1]]], "0–255"),
        (np.zeros((2, 48, 42)), [[[1, 1]]], "fixations for 2 images"),
        (np.zeros((1, 48, 42)), [[[42, 1]]], "outside"),
        (np.zeros((1, 48, 42)), [[[1, -1]]], "outside"),
        (np.zeros((1, 48, 42)), [[[0.5, 0.5]]], "whole pixel"),
    ],
)
def test_bad_images_and_fixations_are_refused(images, fixations, cause):
    with pytest.raises(ZscError, match=cause):
        log_polar(images, fixations)


def test_scenes_agree_with_the_authors(oracle):
    theirs = oracle("scenes")
    letters = np.uint8(theirs["distracter_map"] * ord("A"))
    for scene, targets in enumerate(theirs["target_map"]):  # the file does not name the letter
        tries = np.uint8([letters[scene] + targets * code for code in b"BCDEFGHJ"])
        drawn = paint(tries, theirs["luminance"][[scene] * 8])
        letters[scene] = tries[(drawn - theirs["images"][scene]).std(axis=(1, 2)).argmin()]
    noise = theirs["images"] - paint(letters, theirs["luminance"])
    assert np.abs(noise).max() < 0.25  # one wrong pixel would be off by 0.3

    ours = given(letters, theirs["luminance"], theirs["fixations_unit"])
    np.testing.assert_array_equal(ours.fixations, theirs["fixations"])
    np.testing.assert_array_equal(ours.count, theirs["count"])
    np.testing.assert_allclose(ours.proximity, theirs["proximity"], atol=1e-5)
    glimpses = log_polar(theirs["images"], ours.fixations)
    np.testing.assert_allclose(glimpses, theirs["glimpses"], atol=1e-5)
    centre = log_polar(theirs["images"], replace(ours, fixed=~ours.fixed).fixations)
    np.testing.assert_allclose(centre[:, 0], theirs["centre_glimpse"], atol=1e-5)

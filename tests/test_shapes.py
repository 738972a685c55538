"""Scattered shapes, generated glyphs, gaze from the image, and fitting pictures to the retina."""

import numpy as np
import pytest
from attrs import evolve
from skimage import draw, measure

from zsc import ZscError
from zsc.config import DataConfig
from zsc.config.schema import FAMILIES, GLYPHS
from zsc.counting.exposure import exposure
from zsc.counting.runs import pretraining
from zsc.counting.settings import resolve
from zsc.stimuli import gaze, look, make_scenes, shapes, splits
from zsc.stimuli.pictures import fitted

VARIED = resolve("varied").data


def ink(scenes):
    clean = evolve(scenes.data, noise=0)
    images = make_scenes(clean, scenes.split, len(scenes), gaze.centre).images()
    return images == scenes.luminance[:, :1, None]


@pytest.mark.parametrize("family", ["generated", *FAMILIES])
def test_scattered_shapes_are_whole_apart_and_as_many_as_their_label(family):
    scenes = make_scenes(evolve(VARIED, family=family, gaze="items"), "test", 90)
    assert np.bincount(scenes.count).tolist() == [10] * 9
    heights = set()
    for image, count in zip(ink(scenes), scenes.count, strict=True):
        boxes = [region.bbox for region in measure.regionprops(measure.label(image))]
        assert len(boxes) == count
        cover = np.zeros((50, 44), int)
        for top, left, bottom, right in boxes:
            cover[top : bottom + 2, left : right + 2] += 1
            heights.add(max(bottom - top, right - left))
        assert cover.max() <= 1
    assert heights == set(range(5 if family in ("letters", "digits") else 3, 8))


def test_the_map_marks_slots_near_the_shapes_and_noise_varies_by_scene():
    scenes = make_scenes(VARIED, "test", 300)
    scene, slot = np.nonzero(scenes.target_map)
    offsets = (scenes.centres[scene, slot] - gaze.slot_centres(6)[slot]) * (36, 42)
    assert np.quantile(np.abs(offsets), 0.9) < 4
    levels = scenes.images().std(axis=(1, 2), where=~ink(scenes))
    assert np.quantile(levels, [0, 0.5, 1]) == pytest.approx([0, 0.06, 0.12], abs=0.01)
    alike = [len(set(which)) == 2 for which in scenes.layout.which[scenes.count > 1]]
    assert np.mean(alike) == pytest.approx(0.5, abs=0.1)
    assert np.abs(np.diff(scenes.luminance)).min() == pytest.approx(0.3)


def test_generated_shapes_are_never_of_a_named_family():
    rng = np.random.default_rng(0)
    for size in (3, 5):
        generated = {shape.tobytes() for shape in shapes.family("generated", size, rng)}
        named = {shape.tobytes() for name in FAMILIES for shape in shapes.family(name, size, rng)}
        assert len(generated) > 50 and not generated & named


def test_a_crowd_of_shapes_is_refused():
    with pytest.raises(ZscError, match="do not fit apart"):
        make_scenes(
            evolve(VARIED, family="squares", item_size=7, min_count=30, max_count=30), "", 2
        )


@pytest.mark.parametrize(("size", "box"), [(3, (3, 2)), (5, (5, 4)), (7, (7, 6))])
def test_letters_change_size_about_their_middle(size, box):
    data = DataConfig(letters="H", max_count=1, item_size=size)
    scenes, usual = (make_scenes(each, "", 1) for each in (data, evolve(data, item_size=5)))
    (ours,), (theirs,) = (measure.regionprops(ink(each)[0] * 1) for each in (scenes, usual))
    assert ours.image.shape == box and ours.centroid == pytest.approx(theirs.centroid, abs=0.5)


def test_generated_pretraining_shows_no_test_letter_or_luminance(monkeypatch):
    config = resolve("distracters", overrides={"ventral.letters": "Generated"})
    assert exposure(config, "ood-both") == "new to every layer"
    shown = []
    monkeypatch.setattr(pretraining, "_targets", lambda scenes, _: shown.append(scenes) or 1 / 0)
    with pytest.raises(ZeroDivisionError):
        pretraining.examples(config, "train", 3000)
    (scenes,) = shown
    assert len(scenes) == 3000 and set(scenes.luminance.ravel()) == set(np.float32([0.1, 0.4, 0.7]))
    drawn = scenes.layout.bitmaps[scenes.layout.which][..., :5, :4]
    targets = drawn[scenes.target_map]
    assert len(np.unique(targets, axis=0)) > 3000
    for letter, least in {"A": 3, "F": 2, "G": 2, "H": 2, "J": 2}.items():
        assert (targets != shapes.glyph(GLYPHS[letter])).sum(axis=(1, 2)).min() >= least
    assert (drawn[scenes.distracter_map] == shapes.glyph(GLYPHS["A"])).all()


@pytest.mark.parametrize("data", [DataConfig(), splits(VARIED)["rings"]])
def test_gaze_from_the_image_finds_every_item_and_little_else(data):
    scenes = make_scenes(evolve(data, min_count=1), "test", 200)
    fixations = look(scenes.images(), data.glimpses)
    distances = np.abs(fixations[:, :, None] - scenes.layout.centres()[:, None]).max(axis=-1)
    assert (distances.min(axis=1)[scenes.target_map] < 6).mean() > 0.99
    assert (np.where(scenes.target_map[:, None], distances, 99).min(axis=2) < 6).mean() > 0.95


def test_gaze_depends_on_the_image_and_the_seed_but_not_on_its_company():
    images = make_scenes(DataConfig(), "test", 5).images()
    np.testing.assert_array_equal(look(images)[::-2], look(images[::-2]))
    assert (look(images) != look(images, seed=1)).mean() > 0.3
    blank = look(np.zeros((1, 20, 30)), glimpses=3)
    assert blank.shape == (1, 3, 2) and ((blank >= 0) & (blank < (30, 20))).all()
    assert look(images[:0]).shape == (0, 12, 2)


def discs(shape, radii, colour, ground=(1, 1, 1)):
    picture = np.full((*shape, 3), ground, np.float32)
    for place, radius in enumerate(radii, start=1):
        picture[draw.disk((shape[0] / 2, place * shape[1] / (len(radii) + 1)), radius)] = colour
    return picture


def test_pictures_are_fitted_to_the_retina():
    (image,) = make_scenes(DataConfig(), "test", 1).images()
    enlarged = np.dstack([np.kron(image, np.ones((10, 10), np.float32))] * 3)
    np.testing.assert_allclose(fitted(enlarged, DataConfig(), ""), image, atol=1e-5)
    for picture in (discs((200, 600), [35] * 3, (0.8, 0, 0)), discs((500, 700), [70] * 3, 0)):
        regions = measure.regionprops(measure.label(fitted(picture, DataConfig(), "") < 0.65))
        assert len(regions) == 3
        assert all(4 <= side <= 6 for region in regions for side in region.image.shape)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (discs((900, 900), [8] * 3, 0), "vanish on a retina"),
        (discs((900, 900), [50, 50, 5], 0), "vanish on a retina"),
        (discs((200, 200), [12] * 3, (1, 0, 0), (0, 0.5, 0)), "vanish in grey"),
    ],
)
def test_pictures_whose_items_would_vanish_are_refused(picture, cause):
    with pytest.raises(ZscError, match=f"a.png has items that would {cause}"):
        fitted(picture, DataConfig(), "a.png")

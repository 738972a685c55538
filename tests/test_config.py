import json
import subprocess
import sys

import pytest

import zsc
from zsc import ZscError
from zsc.config.values import build
from zsc.counting.presets import MODELS, RECIPES, TASKS
from zsc.counting.settings import resolve, resolve_grid

STRIDES = {"data.max_distracters": 1, "ventral.strides": "3,3,3"}


def test_the_paper_recipe_is_the_published_one():
    config = resolve("simple", recipe="paper")
    assert (config.model.hidden, config.data.train_size, config.data.test_size) == (
        1024,
        10**5,
        5000,
    )
    train = config.train
    assert (train.epochs, train.batch_size, train.learning_rate, train.clip) == (300, 512, 1e-3, 2)
    cnn = resolve("simple", "cnn", "paper")
    assert (cnn.train.clip, cnn.model.hidden) == (0, 256)
    assert resolve("simple", recipe="quick").data == config.data
    gaze = resolve("gaze-distracters", recipe="paper")
    assert (gaze.train.weight_decay, gaze.ventral.scenes, gaze.ventral.letters) == (
        1e-4,
        20_000,
        "ESUZFCKJ",
    )


@pytest.mark.parametrize("recipe", RECIPES)
def test_task_then_model_then_overrides_win_over_the_recipe(recipe, own_names):
    zsc.add_task("own", {"train.epochs": 3, "train.batch_size": 7, "model.hidden": 40})
    zsc.add_model("wide", {"train.batch_size": 9, "model.hidden": 512})
    config = resolve("own", "wide", recipe, {"train.batch_size": 11})
    assert (config.train.epochs, config.model.hidden, config.train.batch_size) == (3, 512, 11)
    for task in TASKS:
        for model in MODELS.keys() - ({"no-pretraining"} if task == "varied" else set()):
            named, settings = TASKS[task] | MODELS[model], resolve(task, model, recipe).settings()
            assert all(settings.get(key, value) == value for key, value in named.items())


def test_defaults_that_follow_from_the_scenes_give_way_to_a_task_or_model(own_names):
    zsc.add_task("hidden", {"data.max_distracters": 2, "ventral.letters": "BCDE"})
    zsc.add_model("raw", {"model.contents": "glimpses"})
    assert resolve("hidden").ventral.letters == "BCDE"
    assert resolve("distracters", "raw").model.contents == "glimpses"


@pytest.mark.parametrize(
    ("task", "key", "values"),
    [
        ("simple", "data.max_distracters", [0, 1]),
        ("distracters", "data.max_distracters", [0, 1]),
        ("distracters", "data.letters", ["BC", "DE"]),
        ("distracters", "model.contents", ["ventral", "end-to-end"]),
    ],
)
def test_a_grid_varies_only_what_it_names(task, key, values):
    configs = resolve_grid(task, "dual-stream", "quick", {}, [{key: value} for value in values])
    first, second = (config.settings() for config in configs)
    assert [name for name in second if first[name] != second[name]] == [key]
    assert [first[key], second[key]] == values


def test_a_grid_over_a_setting_without_effect_is_refused():
    with pytest.raises(ZscError, match="no effect"):
        resolve_grid("simple", "dual-stream", "quick", {}, [{"ventral.seed": 1}])


def test_values_may_be_typed_as_people_type_them():
    typed = {"Train.Epochs": " 2 ", "data.train_size": "1e3", "data.covert": "False"}
    typed |= {"data.letters": "b, c", "data.luminances": "[0.2; 0.5]", "data.test_size": "1_000"}
    exact = {"train.epochs": 2, "data.train_size": 1000, "data.covert": False}
    exact |= {"data.letters": "BC", "data.luminances": (0.2, 0.5), "data.test_size": 1000}
    assert resolve("Simple", "CNN", "quick", typed) == resolve("simple", "cnn", "quick", exact)


def test_a_config_survives_json():
    config = resolve("distracters")
    settings = json.loads(json.dumps(config.settings()))
    assert build(config.task, config.model_name, config.recipe, settings) == config


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"train.epoch": 1}, "did you mean train.epochs"),
        ({"train.epochs": 0}, "from 1 to 100,000"),
        ({"train.epochs": 1.5}, "whole number"),
        ({"train.epochs": True}, "whole number"),
        ({"train.learning_rate": "nan"}, "must be a number"),
        ({"data.gaze": "wild"}, "one of items"),
        ({"data.letters": "AB"}, "A is the distracter"),
        ({"data.letters": "BF"}, "share F"),
        ({"data.letters": ""}, "at least 1"),
        ({"data.luminances": "0.5"}, "two different values"),
        ({"data.luminances": "0.3,0.6"}, "share a pair"),
        ({"data.grid": 2}, "do not fit"),
        ({"data.glimpses": 4}, "cannot fixate each"),
        ({"data.min_count": 5}, "two counts"),
        ({"model.contents": "none", "model.positions": False}, "no input"),
        ({"model.kind": "cnn"}, "whole image"),
        ({"ventral.seed": 1}, "no effect"),
        (STRIDES | {"ventral.maps": "2,2,2", "data.grid": 3}, "leave nothing"),
        (STRIDES, "set ventral.maps too"),
        ({"model.cells": 1}, "leaves nothing"),
    ],
)
def test_impossible_settings_are_refused_with_the_reason(overrides, cause):
    with pytest.raises(ZscError, match=cause):
        resolve("simple", overrides=overrides)


def test_help_imports_no_jax():
    command = [sys.executable, "-X", "importtime", "-m", "zsc", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "sweep" in result.stdout and "typer" in imported
    assert not imported & {"jax", "numpy", "pandas"}

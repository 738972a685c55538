"""What the benchmarks keep, and the GPU's queue at toy size. Nothing is asserted of a time."""

import shutil
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from attrs import evolve

import zsc
from benchmarks import (
    agreement,
    compare,
    device_rows,
    gpu_results,
    gpu_sweeps,
    seed_rows,
    tables,
    training,
    zero_rows,
)
from benchmarks.timing import row
from zsc import devices, hcnn
from zsc.counting.presets import RECIPES
from zsc.hcnn import nasr
from zsc.hcnn.network import from_weights, initial_weights
from zsc.kernels import convolutions
from zsc.models import layers
from zsc.zero.recipe import resolve

AGREES = {"format": "float32", "of": "loss", "error": 0.0}
TOY = {
    "data.grid": 3,
    "data.train_size": 16,
    "data.test_size": 8,
    "model.hidden": 8,
    "model.maps": 2,
    "train.epochs": 1,
    "train.batch_size": 8,
    "ventral.scenes": 8,
    "ventral.maps": (2,),
    "ventral.strides": (3,),
    "pretrain.epochs": 1,
    "pretrain.batch_size": 8,
}


@pytest.fixture(autouse=True)
def private_tables(tmp_path, monkeypatch):
    monkeypatch.setattr(device_rows, "RESULTS", tmp_path)
    monkeypatch.setattr(tables, "FOLDER", tmp_path)
    monkeypatch.setattr(gpu_results, "RUNS", tmp_path / "runs")


@pytest.fixture
def toy_recipes(monkeypatch):
    for recipe in RECIPES:
        monkeypatch.setitem(RECIPES, recipe, {"all": TOY})
    monkeypatch.setattr(gpu_sweeps, "H100_RATE", 1)
    sizes = {
        "images": 4,
        "wide_images": 0,
        "pool_images": 16,
        "repetitions": 1,
        "initialisations": 1,
    }
    monkeypatch.setattr(gpu_results, "RECIPES", {"paper": resolve("paper", **sizes)})

    def load(name):
        if name != "hcnn-untrained":
            raise zsc.ZscError("its weights are not here")
        shapes = nasr.shapes((2,) * 8, classes=2)
        return from_weights(name, initial_weights(shapes, np.random.default_rng(0)))

    def units(network, images, key, layer):
        noise = np.random.default_rng(0).normal(size=(len(images), 30))
        return noise + 3 * (np.ptp(images, axis=(1, 2)) > 0)[:, None]

    monkeypatch.setattr(hcnn, "load", load)
    monkeypatch.setattr(hcnn.network, "units", units)


def test_two_generations_of_cpu_under_one_name_keep_their_own_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "on_cpu", lambda: True)
    for flags, rate in (("avx2", 1), ("avx2 avx512f avx512_bf16", 2), ("avx2", 3)):
        info = f"model name : AMD EPYC\nflags : {flags}\n"
        monkeypatch.setattr(devices, "_cpu_info", lambda info=info: info)
        device_rows.save([row("epoch", "zsc", rate, "scenes/s")])
    rows = compare.read(list(tmp_path.glob("*.json")))
    assert sorted(rows.value) == [2, 3] and rows.device.nunique() == 2


def test_the_agreement_check_passes_the_gpus_convolution_and_stops_a_wrong_one(
    monkeypatch, optimised
):
    def mirrored(x, kernel, stride):
        return convolutions.native(x, kernel[::-1] if kernel.shape[2] == 56 else kernel, stride)

    monkeypatch.setattr(layers, "convolve", mirrored)
    with pytest.raises(zsc.ZscError, match=r"disagrees with the CPU on simple/cnn/paper$"):
        agreement.check(["simple/cnn/paper", "distracters/ventral/paper"])


def test_a_piece_is_cut_to_the_time_left_and_the_device():
    (sweep,) = gpu_sweeps.of_task("simple", "dual-stream", 20)
    fast = gpu_sweeps.H100_RATE
    assert sweep.seeds_within(600, fast) >= 20 > sweep.seeds_within(300, fast) > 0
    assert sweep.seeds_within(600, fast / 2) == sweep.seeds_within(300, fast)
    assert sweep.seeds_within(600, fast / 30) == 0


def test_the_whole_queue_at_toy_size(tmp_path, monkeypatch, toy_recipes):
    """Each study is cut to its first condition. The agreement check has its own test above."""
    studies = gpu_sweeps.of_studies
    monkeypatch.setattr(gpu_results, "of_studies", lambda *names: studies(*names)[:1])
    monkeypatch.setattr(agreement, "check", lambda cases: pd.DataFrame([AGREES]))
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "1")
    peers = [] if find_spec("torch") else ["tuned", "eager"]
    assert gpu_results.work_through(gpu_results.queue(seeds=1), 10) == [
        *peers,
        "zero-hcnn",
        "zero-resnet18",
    ]
    assert tables.read("zero_units").part.tolist() == ["narrow", "untrained"]
    assert zero_rows.missing(
        "hcnn-untrained", evolve(gpu_results.RECIPES["paper"], repetitions=2)
    ) == ["repetition-1"]

    rows = tables.read(seed_rows.TABLE).query("split == 'ood-both'").set_index(["task", "model"])
    assert rows.index[rows.recipe == "paper"].tolist() == [
        ("distracters", "dual-stream"),
        ("simple", "cnn"),
        ("simple", "dual-stream"),
    ]
    run = zsc.load(gpu_results.RUNS / "simple-cnn-paper")
    assert rows.accuracy["simple", "cnn"] == run.summary()["mean"]["ood-both"]
    assert device_rows.has("cnn steps, paper", training.name(1, "native"))

    # On a bare machine, only the seed that is not in the table is trained.
    shutil.rmtree(gpu_results.RUNS)
    queue = gpu_results.queue(seeds=2)
    assert gpu_results.work_through({"cnn": queue["cnn"]}, 10) == []
    assert zsc.load(run.folder).seeds == [1]
    assert seed_rows.recorded(run.config) == {0, 1}

import os
import re
import shutil
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from attrs import evolve
from PIL import Image
from typer.testing import CliRunner

from benchmarks.hcnn import torch_hcnn
from zsc import ZscError, devices, hcnn
from zsc.cli import app
from zsc.hcnn import training
from zsc.store.arrays import read_arrays
from zsc.store.checkpoints import Checkpoints
from zsc.training import loop
from zsc.zero.hcnn_training import Settings, train

SETTINGS = Settings(epochs=4, batch_size=8, learning_rate=0.03, width=1 / 16, image_size=32)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Noisy stripes that run across or down, in several sizes, modes and formats."""
    folder, rng = tmp_path_factory.mktemp("images"), np.random.default_rng(0)
    for split, total in (("train", 50), ("val", 8)):
        for name in ("across", "down é"):
            (folder / split / name).mkdir(parents=True)
            (folder / split / name / "._junk.png").write_text("not an image")
            for index in range(total):
                wave = np.sin(np.arange(40 + index % 3)[:, None] * 0.7 + rng.uniform(0, 7))
                pixels = 128 + 80 * wave + rng.uniform(-40, 40, (len(wave), 44))
                image = Image.fromarray(np.uint8(pixels if name == "across" else pixels.T))
                mode, suffix = (("L", "JPEG"), ("RGBA", "png"))[index % 2]
                image.convert(mode).save(folder / split / name / f"{index}.{suffix}")
    return folder


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    options = "--epochs=4 --batch-size=8 --learning-rate=0.03 --width=0.0625 --image-size=32"
    command = ["train-hcnn", str(data), f"--out={out}", *options.split()]
    CliRunner().invoke(app, command, catch_exceptions=False)
    return out


def test_it_learns_and_leaves_snapshots(trained):
    metrics = pd.read_csv(trained / "metrics.csv")
    assert metrics.step.tolist() == [12, 24, 36, 48]
    assert metrics.loss.iloc[-1] < metrics.loss[0] / 2
    assert metrics.top1.iloc[-1] > 0.9 and metrics.top1_noise.iloc[-1] > 0.9
    snapshots = [hcnn.load(path) for path in sorted((trained / "snapshots").iterdir())]
    assert [int(network.name[5:12]) for network in snapshots] == [0, 10, 12, 24, 36, 48]
    assert len({network.fingerprint for network in snapshots}) == 6
    assert snapshots[-1].shape() == (48, 7, 7)


def test_a_step_equals_pytorchs(trained):
    torch = pytest.importorskip("torch")
    weights = hcnn.load(trained / "snapshots" / "step-0000000.safetensors").weights
    state, model = training.start(weights), torch_hcnn(weights).train()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.002, momentum=0.9)
    images = np.random.default_rng(0).random((8, 32, 32, 3), np.float32)
    labels = np.arange(8, dtype=np.int32) % 2
    for _ in range(2):
        state, loss = training.step(state, images, labels, 0.002)
        logits = model.classifier(model(torch.tensor(images).permute(0, 3, 1, 2)).mean((2, 3)))
        theirs = torch.nn.functional.cross_entropy(logits, torch.tensor(labels).long())
        optimiser.zero_grad()
        theirs.backward()
        optimiser.step()
        assert float(loss) == pytest.approx(theirs.item(), rel=1e-3)
    for key, value in state.weights().items():
        change = model.state_dict()[key].numpy() - weights[key]
        tolerance = 0.01 * abs(change).max() + 1e-6
        np.testing.assert_allclose(value - weights[key], change, atol=tolerance, err_msg=key)


def assert_same_training(folder, expected):
    for name in (
        "metrics.csv",
        "snapshots/step-0000012.safetensors",
        "snapshots/step-0000048.safetensors",
    ):
        assert (folder / name).read_bytes() == (expected / name).read_bytes()


def test_a_resumed_run_is_bit_identical(data, trained, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "SAVING_SHARE", 1e9)
    for advances in (5, 9):  # the second stops in the first epoch's test

        def hear(steps, heard=[], advances=advances):  # noqa: B006
            heard.append(steps)
            if len(heard) == advances:
                raise KeyboardInterrupt

        stopping = SimpleNamespace(say=print, task=lambda *_, hear=hear: nullcontext(hear))
        with pytest.raises(KeyboardInterrupt):
            train(data, tmp_path, evolve(SETTINGS, epochs=2), stopping)
    assert Checkpoints(tmp_path / "checkpoint").step == 12
    train(data, tmp_path, SETTINGS)
    assert_same_training(tmp_path, trained)


def test_a_format_1_checkpoint_is_migrated_and_extended(data, trained, tmp_path):
    train(data, tmp_path, evolve(SETTINGS, epochs=2))
    (path,) = (tmp_path / "checkpoint").iterdir()
    renamed = {
        re.sub("^(params|scores)/", "", key).replace("moments/", "velocity/"): array
        for key, array in read_arrays(path).items()
    }
    hcnn.weights.write(tmp_path / "checkpoint.safetensors", renamed)
    shutil.rmtree(path.parent)
    (tmp_path / "snapshots/step-0000010.safetensors").unlink()
    train(data, tmp_path, SETTINGS)
    assert_same_training(tmp_path, trained)
    assert not (
        tmp_path / "snapshots/step-0000010.safetensors"
    ).exists()  # so it did not start anew


def test_problems_are_named(data, trained, tmp_path, monkeypatch):
    def refused(message, data=data, out=tmp_path / "out", **changes):
        with pytest.raises(ZscError, match=message):
            train(data, out, evolve(SETTINGS, **changes))

    refused("expected train/ and val/", data=tmp_path)
    refused("do not fill a batch", batch_size=256)
    refused("one of 32, 64, 96", image_size=100)
    refused("learning_rate is 0.03 there, 0.1 here", out=trained, learning_rate=0.1)
    copy = shutil.copytree(trained, tmp_path / "copy")
    os.truncate(copy / "checkpoint/step-48.npz", 1000)
    refused("checkpoint is damaged", out=copy)
    broken = shutil.copytree(data, tmp_path / "broken")
    (broken / "train" / "across" / "bad.png").write_text("not an image")
    refused("image list", data=broken, out=trained)
    refused("bad.png is not a readable image", data=broken)
    (broken / "val" / "across").rename(broken / "val" / "other")
    refused("class that train/ does not have", data=broken)
    monkeypatch.setattr(devices, "free_memory", lambda: 1000)
    refused("GB of memory")

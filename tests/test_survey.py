"""Surveys of made-up networks, and networks from timm and transformers that the tests build."""

import importlib.util
import json

import numpy as np
import pandas as pd
import pytest
from skimage import measure
from typer.testing import CliRunner

import zsc
from zsc import ZscError, hcnn
from zsc.cli import app
from zsc.hcnn import nasr, network
from zsc.zero.networks import open_network

SMALL = {"images": 5, "pair_images": 1, "quiet": True}
IMAGES = np.random.default_rng(0).random((2, 224, 224, 3), np.float32)


def counter(images):
    """One layer knows the count, and the other only how much is lit."""
    ink = images[..., 0] > images[..., 0].min(axis=(1, 2), keepdims=True) + 0.3
    count = np.array([measure.label(each).max() for each in ink])[:, None]
    jitter = images[:, 0, :40, 0] - images[:, 1, :40, 0]
    tuned = np.exp(-((np.log2(count + 1) - np.log2(np.arange(40) % 20 + 1)) ** 2))
    return {"area": np.log(1 + ink.sum(axis=(1, 2)))[:, None] + jitter, "number": tuned + jitter}


def noise(images):
    rng = np.random.default_rng(images.view(np.uint32)[0, 0, :9, 0])
    return {layer: rng.normal(size=(len(images), 500)) for layer in range(6)}


def test_a_survey_tells_number_from_area_and_noise_and_keeps_what_is_done(tmp_path):
    shown = []
    networks = {
        "counter": lambda images: shown.append(len(images)) or counter(images),
        "broken": lambda images: 1 / 0,
        "<noise>": noise,
    }
    survey = zsc.survey(networks, tmp_path, **SMALL)
    assert sum(shown) == 15 * 5 + 81 + 4  # each image once, and the fingerprint's
    rows = survey.summary.set_index(["network", "layer"])
    number = rows.loc["counter", "number"]
    assert number.transfer > 0.9 and number.selective > 0.9 and number.weber < 0.15
    assert rows.loc["pixels", "pixels"].units == 224**2
    held = survey.verdicts.query("verdict == 'holds'").groupby(["network", "layer"]).name.agg(set)
    assert {"tuned", "transfers", "number_leads"} <= held["counter", "number"]
    assert "number_leads" not in held.get(("counter", "area"), ()) and "<noise>" not in held
    assert "ZeroDivisionError" in survey.failures.set_index("network").reason["broken"]
    assert "&lt;noise&gt;" in (tmp_path / "report.html").read_text()

    shown.clear()
    again = zsc.survey({"counter": networks["counter"], "<noise>": counter}, tmp_path, **SMALL)
    assert sum(shown) == 4 and len(again.summary) == 5  # the changed function is measured anew
    pd.testing.assert_frame_equal(again.summary[:2], survey.summary[:2])
    with pytest.raises(ZscError, match="other settings"):
        zsc.survey(networks, tmp_path)


def test_the_zero_study_takes_a_function_from_a_file(tmp_path):
    file = tmp_path / "net.py"
    file.write_text("def net(x):\n    return {'rows': x.mean((2, 3)), 'columns': x.mean((1, 3))}")
    words = ["zero", "--network", f"{file}:net", "--images", "4", "--wide-images", "0"]
    words += ["--repetitions", "0", "--out", str(tmp_path / "study"), "--layer"]
    result = CliRunner().invoke(app, [*words, "row"])
    assert "did you mean rows" in str(result.exception)
    result = CliRunner().invoke(app, [*words, "rows"], catch_exceptions=False)
    assert "net.py:net, layer rows" in result.output
    assert np.load(tmp_path / "study/recording.npz")["activity"].shape == (60, 224)


def test_one_pass_gives_each_layer_of_a_frozen_network():
    weights = network.initial_weights(nasr.shapes((2,) * 8, 3), np.random.default_rng(0))
    frozen = network.from_weights("narrow", weights)
    layers = frozen.activations(IMAGES)
    assert [each.shape[1] for each in layers.values()] == [2 * size**2 for size in nasr.SIZES]
    np.testing.assert_allclose(layers["3"], hcnn.units(frozen, IMAGES, layer=3), atol=1e-5)


def test_a_missing_extra_prints_the_install_line(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ZscError, match="make install-hub"):
        open_network("timm/resnet50.a1_in1k")


def test_a_timm_network_answers_as_timm_does(tmp_path, monkeypatch):
    timm, torch = pytest.importorskip("timm"), pytest.importorskip("torch")
    torch.manual_seed(0)
    model = timm.create_model("test_resnet").eval()
    for tensor in model.parameters():
        torch.nn.init.normal_(tensor, 0, 0.2)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "timm/tiny").mkdir(parents=True)
    timm.models._hub.save_for_hf(model, "timm/tiny", safe_serialization=True)
    ours = open_network("timm/tiny")
    data = timm.data.resolve_model_data_config(model) | {"crop_pct": 1, "crop_mode": "squash"}
    fed = timm.data.create_transform(**data)(torch.tensor(IMAGES).permute(0, 3, 1, 2))
    assert list(ours.probe) == ["layer1.0", "layer2.0", "layer3.0", "layer4.0"]
    theirs = model.forward_features(fed).flatten(1).detach()
    np.testing.assert_allclose(ours.activations(IMAGES)["layer4.0"], theirs, rtol=1e-3, atol=1e-4)
    assert ours.activations(IMAGES, ["bn1"])["bn1"].min() < 0  # before the in-place ReLU
    twins = [ours.twin(np.random.default_rng(seed)).fingerprint for seed in (0, 0, 1)]
    assert twins[0] == twins[1] and len({*twins, ours.fingerprint}) == 3

    def unreachable(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    with pytest.raises(ZscError, match=r"no route.*Did you mean timm/resnet50\.a1_in1k"):
        open_network("timm/resnet50.a1_in1")


def test_a_transformer_answers_as_its_library_does_and_its_code_never_runs(tmp_path, monkeypatch):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    sizes = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8, "patch_size": 56}
    model = transformers.ViTModel(transformers.ViTConfig(num_hidden_layers=2, **sizes)).eval()
    processor = transformers.ViTImageProcessor(image_mean=[0.1, 0.2, 0.3])
    monkeypatch.chdir(tmp_path)
    for part in (model, processor):
        part.save_pretrained("lab/tiny")
    fed = processor(torch.tensor(IMAGES).permute(0, 3, 1, 2), do_rescale=False, return_tensors="pt")
    theirs = model(**fed, output_hidden_states=True).hidden_states[1:]
    for ours, state in zip(
        open_network("lab/tiny").activations(IMAGES).values(), theirs, strict=True
    ):
        np.testing.assert_allclose(ours, state.flatten(1).detach(), atol=1e-4)

    (tmp_path / "lab/tiny/own.py").write_text("open('ran', 'w')")
    code = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (tmp_path / "lab/tiny/config.json").write_text(json.dumps(code))
    with pytest.raises(ZscError, match="without running the hub's code"):
        open_network("lab/tiny")
    assert not (tmp_path / "ran").exists()

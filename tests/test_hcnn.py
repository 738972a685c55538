import ast

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d

from benchmarks.hcnn import torch_hcnn
from zsc import ZscError, hcnn
from zsc.hcnn import layers, nasr, weights
from zsc.hcnn.network import from_weights, initial_weights
from zsc.kernels import fourier
from zsc.stimuli.dots import dot_images

SMALL = nasr.shapes((2, 2, 2, 4, 4, 8, 8, 18), classes=7)


def lively(shapes):
    """The oracle's rule: weights with which no layer falls silent."""
    state, found = np.random.RandomState(3), {}
    for key, shape in shapes.items():
        if len(shape) > 1:
            bound = np.sqrt(6 / np.prod(shape[1:]))
            found[key] = state.uniform(-bound, bound, shape)
        elif shape:
            limits = (0.5, 1.5) if key.endswith(("weight", "running_var")) else (-0.2, 0.2)
            found[key] = state.uniform(*limits, shape)
    return found


def assert_close(ours, theirs):
    theirs = np.asarray(theirs).reshape(np.shape(ours))
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4 * abs(theirs).max())


@pytest.fixture(scope="module")
def small():
    return from_weights("small", lively(SMALL))


@pytest.fixture(scope="module")
def images():
    return np.random.default_rng(0).random((3, 224, 224, 3), np.float32)


@pytest.mark.parametrize(("size", "k"), [(7, 5), (14, 5), (56, 9)])
def test_the_frequency_domain_equals_direct_convolution(size, k):
    rng = np.random.default_rng(0)
    x, kernel = rng.normal(size=(2, size, size, 3)), rng.normal(size=(k, k, 3, 4))
    with jax.default_matmul_precision("highest"):
        ours = jax.jit(lambda x, w: fourier.convolve(x, fourier.transform(w, size)))(x, kernel)
        assert_close(ours, layers.convolve(jnp.asarray(x), jnp.asarray(kernel)))


def test_parity_with_the_authors_program(oracle):
    truth = oracle("hcnn")
    shapes = zip(truth["keys"].tolist(), map(ast.literal_eval, truth["shapes"]), strict=True)
    network = from_weights("oracle", lively(dict(shapes)))
    assert {key: value.shape for key, value in network.weights.items()} == nasr.shapes()
    images = truth["images"][truth["picked"]]
    assert_close(hcnn.units(network, images), truth["units"])
    assert_close(hcnn.logits(network, images), truth["logits"])
    first = hcnn.units(network, images, layer=1)
    assert first.shape == (4, 32 * 224 * 224)
    assert first.mean() == pytest.approx(truth["layer_means"][0], rel=1e-4)


def test_the_hcnn_equals_its_definition_in_numpy(small, images):
    x = (images[0] - [0.4914, 0.4822, 0.4465]) / [0.2023, 0.1994, 0.2010]
    for index, number in enumerate((0, 4, 8, 12, 16, 20, 23, 26)):
        kernel, bias = (small.weights[f"features.{number}.{part}"] for part in ("weight", "bias"))
        parts = ("running_mean", "running_var", "weight", "bias")
        mean, variance, gain, shift = (small.weights[f"features.{number + 1}.{p}"] for p in parts)
        size = kernel.shape[-1]
        padded = np.pad(x, [(size // 2,) * 2] * 2 + [(0, 0)])
        x = np.tensordot(
            sliding_window_view(padded, (size, size), (0, 1)), kernel.transpose(1, 2, 3, 0), 3
        )
        x = np.maximum((x + bias - mean) / np.sqrt(variance + 1e-5) * gain + shift, 0)
        x /= (1 + uniform_filter1d(x**2, 15, mode="constant")) ** 0.75
        if index < 5:
            x = sliding_window_view(x, (2, 2), (0, 1))[::2, ::2].max(axis=(3, 4))
    assert_close(hcnn.units(small, images)[0], x.transpose(2, 0, 1))


def test_parity_with_pytorch_on_colour_images(small, images):
    torch = pytest.importorskip("torch")
    model = torch_hcnn(small.weights).requires_grad_(False)
    maps = model(torch.tensor(images).permute(0, 3, 1, 2))
    assert_close(hcnn.units(small, images), maps)
    assert_close(hcnn.probabilities(small, images), model.classifier(maps.mean((2, 3))).softmax(1))


def test_resnet18_equals_pytorch_with_the_real_weights():
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional
    try:
        network = hcnn.load("resnet18")
    except ZscError as error:
        if "could not get" not in str(error):
            raise
        pytest.skip(str(error))
    state = {key: torch.tensor(value) for key, value in network.weights.items()}

    def layer(x, convolution, norm, stride=1):
        kernel = state[f"{convolution}.weight"]
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        entries = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(state[f"{norm}.{entry}"] for entry in entries))

    images = dot_images((3,), 1).images[..., None] * np.float32([1, 0.8, 0.5])
    x = (torch.tensor(images) - torch.tensor([0.485, 0.456, 0.406])).permute(0, 3, 1, 2)
    x = x / torch.tensor([0.229, 0.224, 0.225])[:, None, None]
    x = functional.max_pool2d(layer(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for name in (f"layer{stage}.{block}" for stage in "1234" for block in "01"):
        stride = 2 if name in ("layer2.0", "layer3.0", "layer4.0") else 1
        y = layer(x, f"{name}.conv1", f"{name}.bn1", stride).relu()
        if stride == 2:
            x = layer(x, f"{name}.downsample.0", f"{name}.downsample.1", 2)
        x = (x + layer(y, f"{name}.conv2", f"{name}.bn2")).relu()
    assert_close(hcnn.units(network, images), x)
    logits = functional.linear(x.mean((2, 3)), state["fc.weight"], state["fc.bias"])
    assert_close(hcnn.logits(network, images), logits)


def test_noise_multiplies_the_biased_convolution_before_the_batch_norm():
    layer = layers.Layer(jnp.ones((1, 1, 1, 1)), jnp.ones(1), jnp.full(1, 10.0), jnp.full(1, 7.0))
    x, keys = jnp.ones((2, 200, 200, 1)), layers.image_keys(jax.random.key(0), 2)
    outputs = np.array([jax.jit(layers.apply)(layer, x, keys, index) for index in (0, 1)])
    noise = (outputs.reshape(4, -1) - 7) / 10 / 2
    np.testing.assert_allclose(noise.mean(axis=1), 1, atol=0.003)
    np.testing.assert_allclose(noise.std(axis=1), 0.15, atol=0.003)
    np.testing.assert_allclose(np.corrcoef(noise), np.eye(4), atol=0.02)


def test_noise_follows_the_key_and_not_the_batches(small, monkeypatch):
    same = np.full((6, 224, 224), 0.3)
    monkeypatch.setattr("zsc.hcnn.network.BATCH", 4)
    first, other = (hcnn.units(small, same, jax.random.key(i), layer=1) for i in (0, 1))
    assert len(np.unique(np.concatenate([first, other]).sum(axis=1))) == 12
    assert_close(hcnn.units(small, same[:3], jax.random.key(0), layer=1), first[:3])


def test_running_out_of_memory_shrinks_the_batch(small, images, monkeypatch):
    expected, respond = hcnn.units(small, images, jax.random.key(0), layer=1), hcnn.network._respond

    def fitting(most):
        def limited(frozen, pixels, *rest):
            if len(pixels) > most:
                raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: out of memory")
            return respond(frozen, pixels, *rest)

        monkeypatch.setattr("zsc.hcnn.network._respond", limited)
        return hcnn.units(small, images, jax.random.key(0), layer=1)

    assert_close(fitting(2), expected)
    with pytest.raises(ZscError, match="does not fit"):
        fitting(0)


@pytest.mark.parametrize(
    ("scheme", "bound", "bias"),
    [("fan-in", 200**-0.5, 200**-0.5), ("xavier", (6 / (200 + 450)) ** 0.5, 0)],
)
def test_initial_weights(scheme, bound, bias):
    found = initial_weights(SMALL, np.random.default_rng(0), scheme)
    assert abs(found["features.26.weight"]).max() == pytest.approx(bound, rel=0.01)
    assert abs(found["features.26.bias"]).max() == pytest.approx(bias, rel=0.3)
    assert (found["features.27.weight"] == 1).all() and (
        found["features.27.running_var"] == 1
    ).all()
    assert not found["features.27.bias"].any() and not found["features.27.running_mean"].any()


@pytest.mark.parametrize(
    ("pixels", "options", "message"),
    [
        (np.zeros((1, 3, 224, 224)), {}, "must have shape"),
        (np.zeros((0, 224, 224, 3)), {}, "at least one image"),
        (np.full((1, 224, 224), 255), {}, "lie in 0–1"),
        (np.full((1, 224, 224), np.nan), {}, "lie in 0–1"),
        (np.zeros((1, 224, 224)), {"layer": 0}, "layers 1 to 8"),
    ],
)
def test_bad_requests_are_refused(small, pixels, options, message):
    with pytest.raises(ZscError, match=message):
        hcnn.units(small, pixels, **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features.4.bias": None}, "lacks features.4.bias"),
        ({"features.4.weight": np.zeros((2, 2, 7, 7))}, "features.4.weight has shape"),
        ({"features.4.bias": np.full(2, np.nan)}, "NaN"),
        ({"features.30.weight": np.zeros(3)}, "also has features.30.weight"),
    ],
)
def test_a_file_of_other_weights_is_refused(small, tmp_path, change, message):
    changed = {k: v for k, v in {**small.weights, **change}.items() if v is not None}
    weights.write(tmp_path / "w.safetensors", changed)
    with pytest.raises(ZscError, match=message):
        hcnn.load(tmp_path / "w.safetensors")


def test_loading_by_path_and_by_name(small, tmp_path):
    path = tmp_path / "poids é.safetensors"
    weights.write(path, small.weights)
    assert hcnn.load(str(path)).fingerprint == small.fingerprint
    assert hcnn.untrained(small, np.random.default_rng(0)).fingerprint != small.fingerprint
    path.write_bytes(path.read_bytes()[:-5])
    for name, message in (
        (path, "not a whole safetensors file"),
        (tmp_path / "absent.safetensors", "no weights file"),
        ("resnet-18", "did you mean resnet18"),
    ):
        with pytest.raises(ZscError, match=message):
            hcnn.load(name)

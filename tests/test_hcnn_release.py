"""The route to the authors' weights, on stand-ins of the same layout behind a loopback server."""

import argparse
import io
import os
import subprocess
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from typer.testing import CliRunner

from zsc import ZscError, hcnn
from zsc.cli import app
from zsc.hcnn import nasr, release
from zsc.hcnn.network import initial_weights

WEIGHTS = initial_weights(nasr.shapes((2,) * 8, 5), np.random.default_rng(0))
NAMES = list(release.PARTS)


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """A folder that stands in for the default address in every test here."""
    folder = tmp_path / "served"
    folder.mkdir()
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setattr(release, "URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("ZSC_CACHE", str(tmp_path / "cache"))
    yield folder
    server.shutdown()
    server.server_close()


def torch_file(weights=WEIGHTS, newer=True, **extra):
    torch = pytest.importorskip("torch")
    buffer = io.BytesIO()
    state = {key: torch.tensor(value) for key, value in weights.items()} | extra
    torch.save(state, buffer, _use_new_zipfile_serialization=newer)
    return buffer.getvalue()


def publish(folder, monkeypatch, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("trained_cnn.pth.tar", content)
    parts = np.array_split(np.frombuffer(buffer.getvalue(), np.uint8), 3)
    for name, part in zip(NAMES, parts, strict=True):
        (folder / name).write_bytes(part.tobytes())
        monkeypatch.setitem(release.PARTS, name, release.blob_hash(part.tobytes()))
    return buffer.getvalue()


def assert_holds_the_weights(name):
    np.testing.assert_equal(dict(hcnn.load(name).weights), WEIGHTS)


def test_the_hash_is_gits():
    git = subprocess.run(["git", "hash-object", "--stdin"], input=b"\0zero", capture_output=True)
    assert release.blob_hash(b"\0zero") == git.stdout.decode().strip()


@pytest.mark.parametrize("newer", [False, True])
def test_download_converts_once(served, monkeypatch, newer):
    counter = {"features.1.num_batches_tracked": np.array(7)} if newer else {}
    publish(served, monkeypatch, torch_file(WEIGHTS | counter, newer))
    assert CliRunner().invoke(app, ["weights"]).exit_code == 0
    assert_holds_the_weights("hcnn")
    (served / NAMES[0]).unlink()
    assert CliRunner().invoke(app, ["weights"]).exit_code == 0


def test_a_truncated_installation_is_repaired(served, monkeypatch):
    publish(served, monkeypatch, torch_file())
    os.truncate(release.install(), 100)
    with pytest.raises(ZscError, match="zsc weights"):
        hcnn.load("hcnn")
    release.install()
    assert_holds_the_weights("hcnn")


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("damage", [lambda b: b[:-1], lambda b: b[:9] + bytes([b[9] ^ 1]) + b[10:]])
def test_a_damaged_part_leaves_nothing(served, monkeypatch, tmp_path, damage, on_disk):
    publish(served, monkeypatch, torch_file())
    (served / NAMES[1]).write_bytes(damage((served / NAMES[1]).read_bytes()))
    with pytest.raises(ZscError, match="002 is truncated or altered"):
        release.install([served] if on_disk else [])
    assert not (tmp_path / "cache").exists()


def test_files_on_disk(served, monkeypatch, tmp_path):
    (tmp_path / "whole.zip").write_bytes(publish(served, monkeypatch, torch_file()))
    (tmp_path / "new.pth").write_bytes(torch_file())
    (tmp_path / "old.pth").write_bytes(torch_file(newer=False))
    ways = [[served], [served / name for name in reversed(NAMES)]]
    ways += [[tmp_path / name] for name in ("whole.zip", "new.pth", "old.pth")]
    for index, files in enumerate(ways):
        assert_holds_the_weights(release.install(files, out=tmp_path / f"{index}.safetensors"))
    with pytest.raises(ZscError, match="all three parts"):
        release.install([served / NAMES[0]])
    with pytest.raises(ZscError, match="exists"):
        release.install([served], out=tmp_path / "whole.zip")


def test_installed_weights_are_not_replaced_by_others(served, monkeypatch, tmp_path):
    publish(served, monkeypatch, torch_file())
    release.install()
    (tmp_path / "other.pth").write_bytes(torch_file({k: 2 * v for k, v in WEIGHTS.items()}))
    with pytest.raises(ZscError, match="holds other weights"):
        release.install([tmp_path / "other.pth"])
    assert_holds_the_weights("hcnn")


@pytest.mark.parametrize("newer", [False, True])
def test_broken_files_are_named_and_no_code_in_one_is_run(tmp_path, newer):
    class MakesFolder:
        def __reduce__(self):
            return os.makedirs, (str(tmp_path / "ran"),)

    whole = torch_file(newer=newer)
    with_code = torch_file(newer=newer, code=MakesFolder())
    for content in (with_code, whole[:-50], whole[:500], b"", b"<html>"):
        (tmp_path / "w.pth").write_bytes(content)
        with pytest.raises(ZscError, match="PyTorch file"):
            release.install([tmp_path / "w.pth"])
    assert not (tmp_path / "ran").exists() and not (tmp_path / "cache").exists()


def converted(tmp_path, saved, newer):
    import torch

    torch.save(saved, tmp_path / "saved.pt", _use_new_zipfile_serialization=newer)
    return release.install([tmp_path / "saved.pt"], out=tmp_path / "out.safetensors")


@pytest.mark.parametrize("newer", [False, True])
@pytest.mark.parametrize(
    "wrapper, prefix",
    [("state_dict", "_orig_mod."), ("model", "module._orig_mod."), ("weights", "backbone.")],
)
def test_training_checkpoints_are_unwrapped(tmp_path, newer, wrapper, prefix):
    torch = pytest.importorskip("torch")
    # Parameters that are views of one storage, with their axes in another order.
    flat = torch.cat([torch.tensor(value.T).ravel() for value in WEIGHTS.values()])
    parts = flat.split([value.size for value in WEIGHTS.values()])
    state = {}
    for (key, value), part in zip(WEIGHTS.items(), parts, strict=True):
        view = part.view(value.T.shape).permute(*reversed(range(value.ndim)))
        state[prefix + key] = torch.nn.Parameter(view)
    saved = {wrapper: state, "epoch": 3, "optimizer": {"state": {0: {"step": torch.ones(1)}}}}
    if newer:
        saved |= {"args": argparse.Namespace(rate=0.1), "best": np.float64(0.5)}
    assert_holds_the_weights(converted(tmp_path, saved, newer))


def test_a_whole_module_in_the_old_format_names_the_format(tmp_path):
    torch = pytest.importorskip("torch")
    with pytest.raises(ZscError, match=r"old format.*1\.6.*torch\.nn.*state_dict"):
        converted(tmp_path, torch.nn.Linear(2, 2), newer=False)


def test_safetensors_from_a_wrapped_network_in_bfloat16(tmp_path):
    torch = pytest.importorskip("torch")
    from safetensors.torch import save_file

    state = {key: torch.tensor(value).bfloat16() for key, value in WEIGHTS.items()}
    save_file({f"module.{key}": value for key, value in state.items()}, tmp_path / "w.safetensors")
    expected = {key: value.float().numpy() for key, value in state.items()}
    np.testing.assert_equal(dict(hcnn.load(tmp_path / "w.safetensors").weights), expected)


def test_a_refusing_proxy_is_one_clear_error(monkeypatch):
    class ProxyError(Exception):
        """Like the HTTP client's, which is no OSError."""

    def download(repository, name, local_files_only=False):
        raise FileNotFoundError if local_files_only else ProxyError("403 Forbidden")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(ZscError, match=r"model\.safetensors.*ProxyError: 403"):
        hcnn.load("resnet18")


def test_a_failed_download_says_what_works():
    pytest.importorskip("torch")
    with pytest.raises(ZscError, match=r"404.*resnet18.*hcnn-untrained"):
        release.install()


def test_without_pytorch_the_extra_is_named(monkeypatch):
    monkeypatch.setattr(release, "find_spec", lambda name: None)
    with pytest.raises(ZscError, match="`torch` extra"):
        release.install()


def test_missing_weights_are_never_substituted(tmp_path):
    result = CliRunner().invoke(app, ["zero", "--out", str(tmp_path / "study")])
    assert isinstance(result.exception, ZscError)
    for words in ("zsc weights", "--network resnet18", "--network hcnn-untrained"):
        assert words in str(result.exception)
    assert not (tmp_path / "study").exists()

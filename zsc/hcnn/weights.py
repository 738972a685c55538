"""Where each named network's weights come from."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from zsc.errors import ZscError, choose
from zsc.hcnn import nasr
from zsc.hcnn.layers import Weights
from zsc.hcnn.network import Network, from_weights, initial_weights
from zsc.store.files import write_bytes
from zsc.store.space import cache_folder

NETWORKS = ("hcnn", "hcnn-untrained", "resnet18")
RESNET = "timm/resnet18.a1_in1k"
MAX_BYTES = 2 * 10**9
ALTERNATIVES = "--network resnet18 and --network hcnn-untrained work without them"


def released_path() -> Path:
    """Where `zsc weights` puts the authors' weights."""
    return cache_folder("weights") / "hcnn.safetensors"


def load(name_or_path: str | os.PathLike[str] = "hcnn", *, seed: int = 0) -> Network:
    """A network by name, or from a safetensors file under the released key names.

    `hcnn` needs `zsc weights` to have run; `resnet18` is downloaded on first use; `seed` picks
    the weights of `hcnn-untrained`. No network ever stands in for another.
    """
    text, path = os.fspath(name_or_path), Path(name_or_path).expanduser()
    if text not in NETWORKS and (path.suffix or path.name != text or path.exists()):
        return from_weights(path.name, read(path))
    name = choose("network", text, NETWORKS)
    if name == "hcnn-untrained":
        return Network(name, "hcnn", initial_weights(nasr.shapes(), np.random.default_rng(seed)))
    if name == "resnet18":
        return from_weights(name, read(_resnet_path()))
    if not released_path().exists():
        raise ZscError(
            "the authors' HCNN weights are not installed. Run `zsc weights` to download them, or "
            "`zsc weights FILE…` if you have their files; either needs PyTorch, from zsc's "
            f"`torch` extra. {ALTERNATIVES}"
        )
    return from_weights(name, read(released_path()))


def read(path: Path) -> Weights:
    """The arrays in a safetensors file."""
    if not path.is_file():
        raise ZscError(f"there is no weights file at {path}")
    require_size(path.name, path.stat().st_size)
    try:
        return load_file(path)
    except (SafetensorError, TypeError) as error:
        raise ZscError(
            f"{path} is not a whole safetensors file ({error}); "
            "`zsc weights FILE --out NEW.safetensors` converts a PyTorch file"
        ) from error


def write(path: Path, weights: Weights) -> None:
    """Save arrays as safetensors, whole or not at all."""
    write_bytes(path, save(dict(weights)))


def require_size(name: str, size: int) -> None:
    """Refuse a file far larger than any of these networks."""
    if size > MAX_BYTES:
        raise ZscError(f"{name} is over the limit of {MAX_BYTES / 1e9:g} GB for weights")


def download(repository: str, file: str) -> Path:
    """A file from Hugging Face, by way of its cache."""
    from huggingface_hub import hf_hub_download

    fetch = partial(hf_hub_download, repository, file)
    with suppress(OSError, ValueError):  # a copy that is here already needs no network
        return Path(fetch(local_files_only=True))
    try:
        return Path(fetch())
    except Exception as error:  # its HTTP clients' errors, a proxy's among them, share no base
        first = error.__cause__ or error  # such as the 404, behind general advice
        cause = f"{type(first).__name__}: {str(first).strip().partition('\n')[0]}"
        raise ZscError(
            f"could not get {file} of {repository} from Hugging Face ({cause})"
        ) from error


def _resnet_path() -> Path:
    try:
        return download(RESNET, "model.safetensors")
    except ZscError as error:
        raise ZscError(f"{error}; copy it here and give that path as the network") from error

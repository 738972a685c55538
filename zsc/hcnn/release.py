"""The authors' released weights: fetch, check and convert them once."""

import hashlib
import http.client
import io
import urllib.request
import zipfile
import zlib
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from zsc.errors import ZscError
from zsc.hcnn import torch_files, weights
from zsc.hcnn.network import from_weights

URL = (
    "https://raw.githubusercontent.com/khalednasr/nn-numerosity-zero/"
    "f917033ce95f8825ac37ea835d27a92ebedda1fc/model"
)
# One zip cut in three, with each part's git blob SHA-1.
PARTS = {
    "trained_cnn.pth.zip.001": "e985664faee8dd398c86883dcd4f7e62bfac4394",
    "trained_cnn.pth.zip.002": "4b1727b2f64de0b1f0bea1ae8a2a4a1290bb758a",
    "trained_cnn.pth.zip.003": "d3fe1448ffa87e14ef71d75e2d2dcc5dcd0fc8b2",
}
MEMBER = "trained_cnn.pth.tar"


def install(files: Sequence[Path] = (), *, url: str | None = None, out: Path | None = None) -> Path:
    """Convert the authors' weights to safetensors, and return where they are.

    With no `files` the three parts are downloaded from `url`. `files` are those parts, their
    folder, the joined zip, or the PyTorch file inside it. Without `out` the result becomes the
    network `hcnn`. Nothing is written unless every check passes.
    """
    target = out or weights.released_path()
    if out is None and not files and _usable(target):
        return target
    if out is not None and out.exists():
        raise ZscError(f"{out} exists; name another file with --out")
    if find_spec("torch") is None:
        raise ZscError(
            "converting the weights needs PyTorch: install zsc's `torch` extra, or "
            f"`pip install torch`. {weights.ALTERNATIVES}"
        )
    content = _unzip(_read(files) if files else _download(url or URL))
    network = from_weights("the PyTorch file", torch_files.state_dict(content))
    if out is None and network.architecture != "hcnn":
        raise ZscError(f"these are {network.architecture} weights; convert them with --out")
    if _usable(target) and weights.load(target).fingerprint != network.fingerprint:
        raise ZscError(f"{target} holds other weights; delete it, or convert with --out")
    weights.write(target, network.weights)
    return target


def blob_hash(content: bytes) -> str:
    """The name that git gives to a file's content."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _usable(path: Path) -> bool:
    try:
        weights.load(path)
    except ZscError:
        return False
    return True


def _checked(name: str, content: bytes) -> bytes:
    if (found := blob_hash(content)) != PARTS[name]:
        raise ZscError(
            f"{name} is truncated or altered: its hash is {found}, not {PARTS[name]}. "
            "Nothing was kept"
        )
    return content


def _download(url: str) -> bytes:
    parts = []
    for name in PARTS:
        address = f"{url.rstrip('/')}/{name}"
        try:
            with urllib.request.urlopen(address, timeout=60) as response:
                content = response.read(weights.MAX_BYTES // len(PARTS))
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise ZscError(
                f"could not download {address} ({error}). Fetch the three parts elsewhere and "
                f"run `zsc weights FOLDER`. {weights.ALTERNATIVES}"
            ) from error
        parts.append(_checked(name, content))
    return b"".join(parts)


def _read(files: Sequence[Path]) -> bytes:
    if len(files) == 1 and files[0].is_dir():
        files = [files[0] / name for name in PARTS]
    for path in files:
        if not path.is_file():
            raise ZscError(f"there is no file at {path}")
        weights.require_size(path.name, path.stat().st_size)
    if len(files) == 1 and files[0].name not in PARTS:
        return files[0].read_bytes()
    paths = {path.name: path for path in files}
    if set(paths) != set(PARTS):
        raise ZscError(f"give one whole file, or all three parts: {', '.join(PARTS)}")
    return b"".join(_checked(name, paths[name].read_bytes()) for name in PARTS)


def _unzip(content: bytes) -> bytes:
    """The PyTorch file in the release's zip. PyTorch's newer format is itself a zip: it passes."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.infolist():
                if Path(member.filename).name == MEMBER:
                    weights.require_size(MEMBER, member.file_size)
                    return archive.read(member)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise ZscError(f"the zip file is damaged: {error}") from error
    return content

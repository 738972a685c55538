"""The state dict in a file from `torch.save`, read without running code from the file.

PyTorch itself reads its zip format safely. It no longer does so for the format that it wrote before
version 1.6, which is five pickles (a magic number, a version, the machine, the object and its
storages' names) and then each storage's length and bytes. That one is read here, by an unpickler
that imports nothing: it knows a few names, and answers each with a plain record.
"""

import argparse
import io
import math
import pickle
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from zsc.errors import ZscError
from zsc.hcnn.layers import Weights

OLD_MAGIC = 0x1950A86A20F9469CFC6C.to_bytes(10, "little")
STORAGES: dict[str, Any] = {
    "DoubleStorage": np.float64,
    "FloatStorage": np.float32,
    "HalfStorage": np.float16,
    "BFloat16Storage": jnp.bfloat16,
    "LongStorage": np.int64,
    "IntStorage": np.int32,
    "ByteStorage": np.uint8,
    "BoolStorage": np.bool_,
}
# Where a checkpoint holds several state dicts, the network's own goes by one of these names.
WRAPPERS = ("state_dict", "model_state_dict", "model", "net")
RESAVE = "If you trust it, load it in PyTorch and save the model's state_dict() alone"


def state_dict(content: bytes) -> Weights:
    """The arrays of a state dict, or of the one inside a training checkpoint."""
    if content.startswith(b"PK"):
        return _read_zip(content)
    if OLD_MAGIC in content[:32]:
        return _read_old(content)
    raise ZscError("this is not a PyTorch file: it begins like neither of PyTorch's formats")


def _unwrapped(saved: Any, tensor: type) -> Mapping[str, Any]:
    def is_state(value: Any) -> bool:
        entries = value.values() if isinstance(value, Mapping) else ()
        return bool(entries) and all(isinstance(entry, tensor) for entry in entries)

    if is_state(saved):
        return saved
    entries = saved if isinstance(saved, Mapping) else {}
    names = [name for name, value in entries.items() if is_state(value)]
    if not names:
        raise ZscError("the PyTorch file does not hold a state dict of tensors")
    chosen = [name for name in names if name in WRAPPERS] or names
    if len(chosen) > 1:
        raise ZscError(f"the PyTorch file holds several state dicts, {chosen}; save one alone")
    return entries[chosen[0]]


def _read_zip(content: bytes) -> Weights:
    import torch

    # Training scripts keep their arguments and best scores beside the weights.
    scalars: list[Any] = [np.float64(0).__reduce__()[0], np.dtype]
    number_types: list[Any] = [type(np.dtype(name)) for name in ("float64", "float32", "int64")]
    try:
        with torch.serialization.safe_globals([argparse.Namespace, *scalars, *number_types]):
            saved = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ZscError(
            f"this PyTorch file holds more than tensors, and zsc runs no code from a file. {RESAVE}"
        ) from error
    except (RuntimeError, EOFError, LookupError, OSError, ValueError) as error:
        raise ZscError(f"this is not a whole PyTorch file ({error})") from error
    state = _unwrapped(saved, torch.Tensor)
    return {str(name): tensor.detach().float().numpy() for name, tensor in state.items()}


class _Tensor(NamedTuple):
    """A view of a storage. Offset and strides count elements."""

    storage: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _OldUnpickler(pickle.Unpickler):
    """Reads one pickle, and notes the type of each storage that it mentions."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, encoding="utf-8")
        self.types: dict[str, np.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *arguments: _Tensor(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", _ if name in STORAGES:
                return name
        raise pickle.UnpicklingError(f"it holds a {module}.{name}, which is no tensor")

    def persistent_load(self, reference: Any) -> str:
        if reference[0] != "storage" or reference[5] is not None:
            raise pickle.UnpicklingError("it holds a whole module or part of a storage")
        _, kind, name, *_ = reference
        self.types[name] = np.dtype(STORAGES[kind])
        return name


def _read_old(content: bytes) -> Weights:
    file = io.BytesIO(content)
    try:
        for _ in ("magic number", "version", "machine"):
            _OldUnpickler(file).load()
        unpickler = _OldUnpickler(file)
        state = _unwrapped(unpickler.load(), _Tensor)
        storages = {}
        for name in _OldUnpickler(file).load():
            length = int.from_bytes(file.read(8), "little")
            storages[name] = np.frombuffer(content, unpickler.types[name], length, file.tell())
            file.seek(storages[name].nbytes, io.SEEK_CUR)
        return {str(name): _view(storages[at.storage], at) for name, at in state.items()}
    except Exception as error:  # a damaged pickle raises errors of any kind
        raise ZscError(
            "this PyTorch file is in the old format, from before PyTorch 1.6, and cannot be read "
            f"safely ({error}). {RESAVE}"
        ) from error


def _view(storage: np.ndarray, tensor: _Tensor) -> np.ndarray:
    if math.prod(tensor.shape) > len(storage):
        raise ValueError("a tensor is larger than its storage")
    size = storage.itemsize
    strides = [size * stride for stride in tensor.strides]
    # Unlike `as_strided`, this constructor refuses a view that reaches outside its buffer.
    return np.ndarray(
        tensor.shape, storage.dtype, storage.view("u1"), size * tensor.offset, strides
    )

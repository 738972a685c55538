"""Networks from Hugging Face, built by timm or transformers. None of a hub's code is run."""

import difflib
import hashlib
import importlib.util
import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from zsc.errors import ZscError
from zsc.hcnn.weights import download
from zsc.zero.networks import Foreign, Images, Layers, flat

TRIED = ("google/vit-base-patch16-224", "facebook/dinov2-small", "microsoft/resnet-50")


class Preprocessing(NamedTuple):
    """The model's own, without its centre crop, which would cut items off."""

    size: tuple[int, int]
    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    bilinear: bool  # or else it is resized bicubically


class HubNetwork(Foreign):
    def __init__(
        self, name: str, model: Any, preprocessing: Preprocessing, fresh: Callable[[], Any]
    ) -> None:
        import torch

        self.name, self.architecture = name, type(model).__name__
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self.model = model.float().eval().to(self._device)
        self.preprocessing, self._fresh = preprocessing, fresh

    @classmethod
    def load(cls, name: str) -> "HubNetwork":
        """`name` is `OWNER/NAME` on Hugging Face, or a folder with the same files."""
        library = "timm" if name.startswith("timm/") else "transformers"
        if not all(map(importlib.util.find_spec, ("torch", "torchvision", library))):
            raise ZscError(
                f"{name} needs PyTorch and {library}. In zsc's folder, run `make install-hub`, "
                'or `pip install ".[hub]"`'
            )
        try:
            folder = Path(name) if Path(name).is_dir() else _fetch(name, library)
        except ZscError as error:
            raise ZscError(f"{error}{_near_matches(name, library)}") from error
        try:
            from_timm = "pretrained_cfg" in json.loads((folder / "config.json").read_bytes())
            return cls(name, *(_from_timm if from_timm else _from_transformers)(folder))
        except ZscError:
            raise
        except Exception as error:  # these libraries' errors share no base
            cause = str(error).strip().partition("\n")[0]
            raise ZscError(
                f"{name} is not a vision network that {library} can build from safetensors "
                f"without running the hub's code ({type(error).__name__}: {cause})"
            ) from error

    @cached_property
    def fingerprint(self) -> str:
        summary = hashlib.sha256(repr(self.preprocessing).encode())
        for tensor in self.model.state_dict().values():
            summary.update(tensor.cpu().numpy().tobytes())
        return summary.hexdigest()[:16]

    def twin(self, rng: np.random.Generator, scheme: str = "fan-in") -> "HubNetwork":
        """With its library's own initial weights, but no block switched off by a zero gain."""
        import torch

        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(rng.integers(2**31)))
            model = self._fresh()
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.reset_parameters()
        return HubNetwork(f"{self.name}-untrained", model, self.preprocessing, self._fresh)

    def known_layers(self) -> list[str]:
        return [name for name, _ in self.model.named_modules() if name]

    @cached_property
    def blocks(self) -> list[str]:
        """The usual layers: the blocks that it repeats, or in a plain stack its activations."""
        blocks: list[str] = []
        activations = []
        for name, module in self.model.named_modules():
            kind = type(module)
            if "activation" in kind.__module__:
                activations.append(name)
            groups_others = kind.__name__.endswith(("Sequential", "ModuleList", "Stage"))
            inside_one = bool(blocks) and name.startswith(f"{blocks[-1]}.")
            numbered = name.rpartition(".")[2].isdecimal() and any(True for _ in module.children())
            if numbered and not groups_others and not inside_one:
                blocks.append(name)
        return blocks or activations

    def pixels(self, images: Images) -> Any:
        """What the model is fed."""
        import torch

        size, mean, deviation, bilinear = self.preprocessing
        x = torch.from_numpy(images).to(self._device).permute(0, 3, 1, 2)
        if x.shape[2:] != size:
            mode = "bilinear" if bilinear else "bicubic"
            x = torch.nn.functional.interpolate(x, size, mode=mode, antialias=True).clip(0, 1)
        return (x - x.new_tensor(mean)[:, None, None]) / x.new_tensor(deviation)[:, None, None]

    def activations(self, images: Images, layers: Collection[str] | None = None) -> Layers:
        import torch

        wanted, found = list(layers or self.blocks), {}

        def keep(name: str, module: Any, inputs: Any, output: Any) -> None:
            tensor = output if isinstance(output, torch.Tensor) else output[0]
            # A copy, since the next layer may overwrite it.
            found[name] = tensor.clone(memory_format=torch.contiguous_format)

        hooks = [
            self.model.get_submodule(name).register_forward_hook(partial(keep, name))
            for name in wanted
        ]
        try:
            with torch.inference_mode(), torch.backends.cudnn.flags(True, allow_tf32=False):
                self.model(self.pixels(images))
        except (RuntimeError, TypeError, ValueError) as error:
            raise ZscError(f"{self.name} fails on images alone: {error}") from error
        finally:
            for hook in hooks:
                hook.remove()
        if not found or (layers and found.keys() != set(layers)):
            raise ZscError(f"{self.name} gives no output at {wanted}; choose another layer")
        return {name: flat(f"{name} of {self.name}", x, len(images)) for name, x in found.items()}


def _fetch(name: str, library: str) -> Path:
    """Settings and safetensors alone. Each file appears in the cache whole, or not at all."""
    folder = download(name, "config.json").parent
    if library == "transformers":
        with suppress(ZscError):  # a timm model of another owner has none
            download(name, "preprocessor_config.json")
    download(name, "model.safetensors")
    return folder


def _near_matches(name: str, library: str) -> str:
    known = list(TRIED)
    if library == "timm":
        import timm

        known = [f"timm/{model}" for model in timm.list_pretrained()]
    close = [] if name in known else difflib.get_close_matches(name, known, 3)
    return f". Did you mean {' or '.join(close)}?" if close else ""


def _from_timm(folder: Path) -> tuple[Any, Preprocessing, Callable[[], Any]]:
    import timm
    from safetensors.torch import load_file

    fresh = partial(timm.create_model, f"local-dir:{folder}", pretrained=False)
    model = fresh()
    model.load_state_dict(load_file(folder / "model.safetensors"))
    data = timm.data.resolve_model_data_config(model)
    size = data["input_size"][1], data["input_size"][2]
    bilinear = data["interpolation"] == "bilinear"
    return model, Preprocessing(size, tuple(data["mean"]), tuple(data["std"]), bilinear), fresh


@contextmanager
def _quietly(logging: Any) -> Iterator[None]:
    """Without a report on the classifier's weights, which are not needed."""
    before, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(before)
        if bars:
            logging.enable_progress_bar()


def _from_transformers(folder: Path) -> tuple[Any, Preprocessing, Callable[[], Any]]:
    import transformers

    safe = {"trust_remote_code": False, "local_files_only": True}
    processor = transformers.AutoImageProcessor.from_pretrained(folder, **safe)
    with _quietly(transformers.logging):
        model, loading = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, output_loading_info=True, **safe
        )
    for key in loading["missing_keys"]:  # which transformers has filled with random numbers
        if not key.startswith("pooler."):
            raise ZscError(f"{folder / 'model.safetensors'} lacks {key}")
        model.pooler = None  # a classifier does without one
    config = model.config

    def fresh() -> Any:
        whole = transformers.AutoModel.from_config(config, trust_remote_code=False)
        return getattr(whole, "vision_model", whole)

    sides = processor.crop_size if getattr(processor, "do_center_crop", None) else processor.size
    edge = sides.get("shortest_edge")
    size = sides.get("height") or edge, sides.get("width") or edge
    mean, deviation = (0,), (1,)
    if processor.do_normalize:
        mean, deviation = tuple(processor.image_mean), tuple(processor.image_std)
    bilinear = processor.resample in (Image.Resampling.BILINEAR, "bilinear")
    preprocessing = Preprocessing(size, mean, deviation, bilinear)
    return getattr(model, "vision_model", model), preprocessing, fresh

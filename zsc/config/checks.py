"""Refuse combinations of settings that cannot work, with the reason."""

from attrs import evolve

from zsc.config.schema import Config, DataConfig
from zsc.errors import ZscError


def check(config: Config) -> None:
    data = config.data
    _require(
        data.min_count < data.max_count,
        f"data.max_count ({data.max_count}) must be above data.min_count ({data.min_count}): "
        "there must be two counts to tell apart",
    )
    check_scenes(config.data)
    _check_new(config.data)
    _check_model(config)


def check_scenes(data: DataConfig) -> None:
    """What one set of scenes needs, whether it is trained on or only tested."""
    _check_items(data)
    _check_appearance(data)


def _require(condition: object, reason: str) -> None:
    if not condition:
        raise ZscError(reason)


def _check_items(data: DataConfig) -> None:
    for name in ("count", "distracters", "kinds"):
        low, high = getattr(data, f"min_{name}"), getattr(data, f"max_{name}")
        _require(low <= high, f"data.min_{name} ({low}) is above data.max_{name} ({high})")
    items = data.max_count + data.max_distracters
    _require(
        items <= data.slots,
        f"{items} items do not fit the {data.slots} slots of a {data.grid}×{data.grid} grid: "
        "raise data.grid or lower data.max_count",
    )
    _require(
        data.max_kinds <= max(1, data.max_count),
        f"data.max_count ({data.max_count}) is too few items to show data.max_kinds "
        f"({data.max_kinds}) different letters",
    )


def _check_appearance(data: DataConfig) -> None:
    _require(data.item_size, "data.item_size needs at least one size")
    _require(
        len(data.letters) >= data.max_kinds
        and (not data.test_letters or len(data.test_letters) >= data.max_kinds),
        f"data.letters and data.test_letters need at least {data.max_kinds} (data.max_kinds) each",
    )
    _require(
        (data.family == "grid" and not data.test_families)
        or (not data.max_distracters and data.max_kinds == 1),
        "scattered shapes (data.family, data.test_families) have no distracters or kinds",
    )
    _require(data.luminance_pairs, f"data.luminances needs {_two_values(data)}")


def _two_values(data: DataConfig) -> str:
    exact = f" that differ by data.contrast ({data.contrast})" * bool(data.contrast)
    least = f", data.min_contrast ({data.min_contrast}) apart" * bool(data.min_contrast)
    return f"two different values{exact}{least}"


def _check_new(data: DataConfig) -> None:
    """The test splits must hold what training does not."""
    shared = "".join(letter for letter in data.letters if letter in data.test_letters)
    _require(
        not shared,
        f"data.letters and data.test_letters share {shared}, so the test letters would not be "
        "new: set both, or leave data.test_letters empty",
    )
    _require(
        data.family == "grid" or not data.test_letters,
        f"data.family={data.family} shows no data.test_letters: leave those empty, and set "
        "data.test_families",
    )
    _require(
        data.family not in data.test_families,
        f"{data.family} is both data.family and one of data.test_families, so it would not be new",
    )
    if data.test_luminances:
        pairs = evolve(data, luminances=data.test_luminances).luminance_pairs
        _require(pairs, f"data.test_luminances needs {_two_values(data)}")
        _require(
            not set(pairs) & set(data.luminance_pairs),
            "data.luminances and data.test_luminances share a pair, so the test luminances would "
            "not be new: set both, or leave data.test_luminances empty",
        )


def _check_model(config: Config) -> None:
    data, model, ventral = config.data, config.model, config.ventral
    glimpsing = model.contents not in ("image", "none")
    _require(
        model.kind not in ("cnn", "mlp") or (model.contents == "image" and not model.positions),
        f"a {model.kind} sees the whole image: it needs model.contents=image and "
        "model.positions=false",
    )
    _require(
        model.positions or model.contents != "none",
        "model.contents=none with model.positions=false leaves the network no input",
    )
    _require(
        not model.misaligned or (glimpsing and model.positions),
        "model.misaligned needs both streams: glimpse contents and positions",
    )
    _require(model.cells != 1, "model.cells=1 leaves nothing once the mean is taken out")
    items = data.max_count + data.max_distracters
    _require(
        items <= data.glimpses
        or data.gaze not in ("items", "bounded")
        or not (glimpsing or model.positions),
        f"{data.glimpses} glimpses cannot fixate each of {items} items: raise data.glimpses, "
        "or set data.gaze=uniform",
    )
    if ventral:
        _require(data.family == "grid", "a ventral network needs letters: data.family=grid")
        _require(ventral.letters, "ventral.letters needs at least one letter")
        _require(
            not ventral.maps or len(ventral.maps) == len(ventral.strides),
            "ventral.maps and ventral.strides need one value each for every convolution",
        )
        side = min(data.shape)
        for stride in ventral.strides[: len(ventral.maps)]:
            side = (side - 3) // stride + 1
        _require(
            side > 0,
            f"ventral.strides {ventral.strides} leave nothing of a glimpse of {data.shape}: "
            "lower them or raise data.grid",
        )

"""`python -m benchmarks.seed_rows RUN…`: keep each seed's final scores, since run folders go."""

import sys
import tomllib
from pathlib import Path

import zsc
from benchmarks import tables
from zsc.config import Config
from zsc.counting.settings import changes

TABLE = "counting_seeds"


def labels(config: Config) -> dict[str, str]:
    """The columns that name a condition."""
    settings = [f"{key}={value}".replace(" ", "") for key, value in changes(config).items()]
    return {
        "task": config.task,
        "model": config.model_name,
        "recipe": config.recipe,
        "settings": " ".join(settings),
    }


def recorded(config: Config) -> set[int]:
    return set(tables.recorded(TABLE, labels(config)).get("seed", ()))


def record(run: zsc.Run) -> None:
    """The version is the checkout's own: a GPU machine may run it without installing it."""
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    tables.record(TABLE, labels(run.config), run.final.assign(zsc=project["version"]), ["seed"])


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        record(zsc.load(folder))

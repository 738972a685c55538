import os
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZSC_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def oracle():
    """Load outputs of the authors' programs by name; skips where ZSC_ORACLES is not set."""
    if not os.environ.get("ZSC_ORACLES"):
        pytest.skip("ZSC_ORACLES is not set")
    return lambda name: dict(np.load(Path(os.environ["ZSC_ORACLES"]) / f"{name}.npz"))

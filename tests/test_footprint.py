"""The memory guard asks for no less than the analysis takes, and asks before it reads."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from zsc import ZscError, memory
from zsc.analysis import Recording, battery, footprint, read_recording


@pytest.mark.parametrize("shape", [(20_000, 150), (200, 8000), (100, 12, 500)])
def test_the_battery_stays_within_its_guard(monkeypatch, shape):
    # Small pieces, so that a copy of a small array would show.
    for module in ("recording", "held_out"):
        monkeypatch.setattr(f"zsc.analysis.{module}.BLOCK", 2**16)
    monkeypatch.setattr(footprint, "PIECES", footprint.PIECES // 16)
    count = np.arange(shape[0]) % 3  # too few for Gaussian fits, which are slow
    activity = np.random.default_rng(0).integers(0, 9, shape, np.uint8)
    activity.T[...] += (10 * count).astype(np.uint8)
    tracemalloc.start()
    try:
        battery(Recording(activity, {"count": count}), splits=2)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < footprint.working_bytes(shape, 3, False) < 5 * peak


def test_a_compressed_array_is_refused_by_its_header(tmp_path, monkeypatch):
    activity = np.zeros((100, 50_000))
    np.savez_compressed(tmp_path / "big.npz", activity=activity, count=np.arange(100) % 5)
    work = footprint.LIBRARIES + footprint.working_bytes(activity.shape, 5, False)
    monkeypatch.setattr(memory, "_address_room", lambda: [work + activity.nbytes - 1])
    with pytest.raises(ZscError, match=r"100 × 50,000 needs [\d.]+ MB.*ulimit"):
        read_recording(tmp_path / "big.npz")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_a_cap_too_low_for_the_libraries_is_one_line(tmp_path):
    command = ["sh", "-c", 'ulimit -v 300000; exec "$0" -m zsc analyze "$1"', sys.executable]
    result = subprocess.run([*command, tmp_path], capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and "libraries need" in line

import numpy as np
import pytest
from populations import glimpsing
from scipy.io import savemat

from zsc import ZscError
from zsc.analysis import read_recording

SYNTHETIC = glimpsing(trials=50, units=5)
COUNTS = SYNTHETIC.trials["count"].to_numpy()
OWN = {"activity": SYNTHETIC.responses, "count": COUNTS}


def save(path, arrays):
    np.savez(path, **arrays) if path.suffix == ".npz" else savemat(path, arrays)
    return path


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
def test_the_authors_layout_is_read_without_its_ragged_arrays(tmp_path, suffix):
    arrays = {
        "act_hidden": SYNTHETIC.activity.astype(float),
        "glimpse_xy": SYNTHETIC.fixations,
        "numerosity": COUNTS - 1.0,
        "num_distractor": np.zeros(50),
        "target_locations": np.array([[0.5] * count for count in COUNTS], object),
    }
    path = save(tmp_path / f"synthetic{suffix}", arrays)
    recording = read_recording(path)
    np.testing.assert_array_equal(recording.activity, SYNTHETIC.activity)
    np.testing.assert_array_equal(recording.fixations, SYNTHETIC.fixations)
    np.testing.assert_array_equal(recording.trials["count"], COUNTS)
    assert read_recording(path, smallest_count=3).counts.tolist() == [3, 4, 5, 6, 7]


@pytest.mark.parametrize("suffix, kind", [(".npz", str), (".mat", str), (".mat", object)])
def test_own_arrays_keep_their_counts_and_named_sets(tmp_path, suffix, kind):
    sets = np.array(["standard", "área"] * 25, kind)
    recording = read_recording(save(tmp_path / f"own{suffix}", {**OWN, "Set": sets}))
    assert recording.trials["set"].tolist() == sets.tolist()
    np.testing.assert_array_equal(recording.trials["count"], COUNTS)


@pytest.mark.parametrize(
    "arrays, message",
    [
        ({"x": COUNTS}, "no array is named activity.*holds x"),
        ({"activity": OWN["activity"]}, "no array is named count"),
        ({**OWN, "count": COUNTS[1:]}, r"50 trials.*count has shape \[49\]"),
        ({**OWN, "activity": OWN["activity"] * np.nan}, "NaN"),
        ({**OWN, "set": np.array(["a"] * 50, object)}, "never unpickled"),
        ({"act_premap": OWN["activity"], "numerosity": COUNTS}, "name it count"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, arrays, message):
    with pytest.raises(ZscError, match=message):
        read_recording(save(tmp_path / "bad.npz", arrays))


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
@pytest.mark.parametrize("kept", [0, 60, 700])
def test_a_truncated_file_is_refused(tmp_path, suffix, kept):
    path = save(tmp_path / f"cut{suffix}", OWN)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ZscError, match=r"damaged|no array"):
        read_recording(path)

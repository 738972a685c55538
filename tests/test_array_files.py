import struct

import numpy as np
import pytest
from populations import glimpsing
from scipy import sparse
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
        ({**OWN, "count": COUNTS[1:]}, r"50 trials.*count has 49 values"),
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


SPIKES = np.random.default_rng(0).poisson(0.5, (50, 6)).astype(float)
SETS = np.array(["standard", "área"] * 25)


def assert_spikes_in_sets(path, **options):
    recording = read_recording(path, **options)
    np.testing.assert_array_equal(recording.responses, SPIKES)
    assert recording.trials[["count", "set"]].to_dict("list") == {
        "count": COUNTS.tolist(),
        "set": SETS.tolist(),
    }
    return recording


def matlab_string(name):
    """The bytes of a string object in a -v7 file: flags, three names and a handle."""

    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    def flags(kind):
        return element(6, struct.pack("<II", kind, 0))

    handle = flags(13) + element(5, struct.pack("<ii", 1, 1)) + element(1, b"")
    names = b"".join(element(1, text) for text in (name, b"MCOS", b"string"))
    return element(14, flags(17) + names + element(14, handle + element(6, bytes(4))))


def save_v73(path, variables):
    h5py = pytest.importorskip("h5py")

    def put(group, name, value):
        if isinstance(value, dict):
            node, kind = group.create_group(name), "struct"
            for field, item in value.items():
                put(node, field, item)
        elif sparse.issparse(value):
            node, kind = group.create_group(name), "double"
            node.update(data=value.data, ir=value.indices, jc=value.indptr.astype("u8"))
            node.attrs["MATLAB_sparse"] = value.shape[0]
        elif value.dtype == object:
            cells = file.require_group("#refs#")
            links = [[put(cells, str(len(cells)), np.array([item])).ref for item in value]]
            node, kind = group.create_dataset(name, data=links, dtype=h5py.ref_dtype), "cell"
        elif value.dtype.kind == "U":
            codes = np.strings.ljust(value, np.strings.str_len(value).max()).view("u4")
            codes = codes.reshape(len(value), -1).astype("u2")
            node, kind = group.create_dataset(name, data=codes.T), "char"
        else:
            node, kind = group.create_dataset(name, data=np.atleast_2d(value).T), "double"
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as raw:
        raw.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("write", [savemat, save_v73])
@pytest.mark.parametrize(
    "variables",
    [
        {"activity": SPIKES, "count": COUNTS, "set": SETS},
        {"Activity": sparse.csc_array(SPIKES), "counts": COUNTS, "set": SETS.astype(object)},
        {"activity": SPIKES.T, "count": COUNTS[:, None], "condition": SETS},
        {"activity": SPIKES.reshape(50, 1, 2, 3), "count": COUNTS, "set": SETS},
        {"activity": np.stack([SPIKES - 1, SPIKES + 1], axis=1), "count": COUNTS, "set": SETS},
        {"data": {"activity": SPIKES, "count": COUNTS, "set": SETS.astype(object)}},
    ],
    ids=["plain", "sparse", "units first", "feature maps", "time", "struct"],
)
def test_matlab_files_of_both_versions(tmp_path, write, variables):
    write(tmp_path / "own.mat", variables)
    assert_spikes_in_sets(tmp_path / "own.mat")


def test_a_matlab_object_matters_only_if_it_is_needed(tmp_path):
    path = save(tmp_path / "own.mat", {"activity": SPIKES, "count": COUNTS, "condition": SETS})
    path.write_bytes(path.read_bytes() + matlab_string(b"note"))
    assert_spikes_in_sets(path)
    path.write_bytes(path.read_bytes() + matlab_string(b"set"))
    with pytest.raises(ZscError, match=r"save cellstr\(set\)"):
        read_recording(path)


def test_a_layer_is_chosen_by_name(tmp_path):
    layers = {"block.1": SPIKES.reshape(50, 2, 3, 1), "block.2": -SPIKES}
    path = save(tmp_path / "layers.npz", {**layers, "count": COUNTS, "set": SETS})
    assert_spikes_in_sets(path, layer="Block.1")
    with pytest.raises(ZscError, match=r"--layer.*block\.1 \[50, 2, 3, 1\], block\.2"):
        read_recording(path)


def test_a_struct_keeps_its_own_labels(tmp_path):
    day = {"activity": SPIKES, "count": COUNTS, "set": SETS}
    path = save(tmp_path / "days.mat", {"monday": day | {"count": COUNTS[::-1]}, "tuesday": day})
    assert_spikes_in_sets(path, layer="tuesday.activity")
    with pytest.raises(ZscError, match=r"monday\.activity and tuesday\.activity.*--layer"):
        read_recording(path)


def test_labels_that_go_unused_are_named(tmp_path):
    path = save(tmp_path / "own.npz", {**OWN, "stimulus_type": SETS, "condition": "awake"})
    (note,) = read_recording(path).notes
    assert note.startswith("Not used: stimulus_type.")

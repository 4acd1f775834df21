import io
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy

from piphen_ros.pipn.tracks.files import Tracks
from piphen_ros.scene.errors import BadFile

STATES = np.tile(np.eye(13, dtype=np.float32)[3], (6, 1))
GOOD = {"states": STATES, "offsets": np.array([0, 2, 6], np.int32), "dt": 0.01}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tracks.npz"


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "change",
    [
        {},
        {"states": np.asfortranarray(STATES.astype(">f8"))},
        {"offsets": np.array([0, 2, 6], np.uint64)},
        {"dt": np.array([0.01])},
        {"notes": np.array([{"never": "read"}])},
    ],
)
def test_any_way_of_saving_the_same_numbers_reads_alike(path, save, change):
    save(path, **(GOOD | change))
    tracks = Tracks.load(path)
    assert (tracks.lengths.tolist(), tracks.dt) == ([2, 4], 0.01)
    assert np.array_equal(tracks.poses(np.array([1]), 4)[0], STATES[2:, :7])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"dt": None}, "`dt` is missing"),
        ({"states": np.array([{}])}, "`states` holds pickled objects"),
        ({"states": STATES[:, :7]}, r"floats of shape \(rows, 13\)"),
        ({"states": STATES.astype(str)}, "save real numbers"),
        ({"offsets": [0.0, 6.0]}, "must be integers"),
        ({"offsets": [0, 4, 2, 6]}, "must rise"),
        ({"offsets": [0, 2]}, "number of rows, 6"),
        ({"dt": 148}, "seconds between rows"),
        ({"dt": np.nan}, "seconds between rows"),
        ({"states": np.zeros((700, 13)), "offsets": [0, 700], "dt": 0.1}, "track 0 lasts over"),
    ],
)
def test_a_wrong_layout_is_refused_by_name(path, change, complaint):
    np.savez(path, **{key: value for key, value in (GOOD | change).items() if value is not None})
    with pytest.raises(BadFile, match=f"tracks.npz: .*{complaint}"):
        Tracks.load(path)


def test_a_huge_array_is_refused_from_its_header(path):
    header = io.BytesIO()
    npy.write_array_header_1_0(
        header, {"descr": "<f4", "fortran_order": False, "shape": (10**9, 13)}
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("states.npy", header.getvalue())
    with pytest.raises(BadFile, match="split it"):
        Tracks.load(path)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_file_is_refused_or_read_intact(path, save):
    save(path, **GOOD)
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for trial in range(200):
        damaged = bytearray(whole)
        damaged[rng.integers(len(whole))] ^= int(rng.integers(1, 256))
        path.write_bytes(damaged if trial % 4 else whole[: rng.integers(len(whole))])
        try:
            assert np.array_equal(Tracks.load(path).states, STATES)
        except BadFile:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("column", "value", "complaint"),
    [(0, np.nan, "not finite"), (1, 1e30, "give metres"), (3, 0.0, "unit quaternion")],
)
def test_a_bad_pose_is_named_only_if_it_is_read(column, value, complaint):
    states = STATES.copy()
    states[4, column] = value
    tracks = Tracks(states, GOOD["offsets"], 0.01)
    assert tracks.poses(np.arange(2), 2).shape == (2, 2, 7)
    with pytest.raises(BadFile, match=f"track 1, row 2: .*{complaint}"):
        tracks.poses(np.arange(2), 3)

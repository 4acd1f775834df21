import json
import struct
from dataclasses import asdict

import cv2
import numpy as np
import pytest

from piphen_ros.bench.datasets import MOSD_CAMERA, read_apc_shelf, read_mosd, read_posecnn_demo
from piphen_ros.bench.pcd import read_pcd
from piphen_ros.scene.errors import BadFile

SHAPE = 480, 640
ORANGE = 250, 120, 10


def header(fields, kinds, shape, encoding):
    lines = [
        "# .PCD v0.7",
        f"FIELDS {fields}",
        "SIZE" + " 4" * len(kinds),
        f"TYPE {' '.join(kinds)}",
    ]
    lines += [f"WIDTH {shape[1]}", f"HEIGHT {shape[0]}", f"DATA {encoding}", ""]
    return "\n".join(lines).encode()


def compressed(lzf, size):
    return struct.pack("<II", len(lzf), size) + lzf


def encode(cloud, encoding):
    if encoding == "ascii":
        return "\n".join(" ".join(map(str, point)) for point in cloud.ravel().tolist()).encode()
    if encoding == "binary":
        return cloud.tobytes()
    raw = b"".join(cloud[name].tobytes() for name in cloud.dtype.names)
    return compressed(b"".join(b"\x1f" + raw[i : i + 32] for i in range(0, len(raw), 32)), len(raw))


def write_images(color_path, depth_path, depth):
    cv2.imwrite(str(color_path), np.full((*SHAPE, 3), ORANGE[::-1], np.uint8))
    cv2.imwrite(str(depth_path), np.full(SHAPE, depth, np.uint16))


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_mosd_reads_alike_as_clouds_and_as_images(tmp_path, encoding):
    labels = np.ones(SHAPE, np.uint8)
    labels[0, :4] = 0, 20, 21, 30
    cloud = np.zeros(SHAPE, [("label", "<u4"), *((axis, "<f4") for axis in "xyz"), ("rgba", "<u4")])
    cloud["label"], cloud["z"], cloud["rgba"] = labels, np.where(labels, 0.75, np.nan), 0xFFFA780A
    (tmp_path / "clouds/test").mkdir(parents=True)
    start = header("label x y z rgba", "UFFFU", SHAPE, encoding)
    (tmp_path / "clouds/test/test4.pcd").write_bytes(start + encode(cloud, encoding))
    write_images(tmp_path / "test04_rgb.png", tmp_path / "test04_depth.png", 750 * (labels > 0))
    cv2.imwrite(str(tmp_path / "test04_label.png"), labels)
    (tmp_path / "camera.json").write_text(json.dumps(asdict(MOSD_CAMERA)))

    for folder in (tmp_path, tmp_path / "clouds"):
        (sample,) = read_mosd(folder, "test")
        assert (sample.name, sample.frame.camera) == ("test04", MOSD_CAMERA)
        assert sample.truth[0, :5].tolist() == [0, 2, 2, 3, 0]
        assert sample.frame.depth[0, :2].tolist() == [0, 0.75]
        assert tuple(sample.frame.color[5, 5]) == ORANGE


def test_compressed_clouds_may_repeat_their_own_output(tmp_path):
    lzf = (
        b"\x03" + struct.pack("<I", 7) + b"\x40\x03" + b"\xe0\x03\x03"
    )  # 4 bytes, 4 more, 12 more.
    path = tmp_path / "cloud.pcd"
    path.write_bytes(header("label", "U", (1, 5), "binary_compressed") + compressed(lzf, 20))
    assert read_pcd(path)["label"].tolist() == [[7] * 5]


def test_posecnn_depth_is_in_tenths_of_a_millimetre(tmp_path):
    write_images(tmp_path / "000001-color.png", tmp_path / "000001-depth.png", 7500)
    (sample,) = read_posecnn_demo(tmp_path)
    assert np.allclose(sample.frame.depth, 0.75)


def test_apc_depth_is_unrotated_and_posed(tmp_path):
    stored = (9000 << 3 | 9000 >> 13) & 0xFFFF
    write_images(tmp_path / "frame-000000.color.png", tmp_path / "frame-000000.depth.png", stored)
    (tmp_path / "cam.info.txt").write_text(
        "# Bin ID: B\n\n# Color camera intrinsic matrix\n600 0 300\n0 610 240\n0 0 1\n\n"
        "# Camera-to-world extrinsic matrix (camera pose) for frame-000000\n"
        "1 0 0 4\n0 1 0 5\n0 0 1 6\n0 0 0 1\n"
    )
    (sample,) = read_apc_shelf(tmp_path)
    assert np.allclose(sample.frame.depth, 0.9)
    assert sample.frame.camera.fy == 610
    assert sample.camera_in_world[:3, 3].tolist() == [4, 5, 6]


def test_missing_and_damaged_files_are_named(tmp_path):
    with pytest.raises(BadFile, match="where to get the data"):
        list(read_mosd(tmp_path, "learn"))
    (tmp_path / "short.pcd").write_bytes(header("z", "F", SHAPE, "binary") + bytes(8))
    with pytest.raises(BadFile, match=r"short\.pcd"):
        read_pcd(tmp_path / "short.pcd")

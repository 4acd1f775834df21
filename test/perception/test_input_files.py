"""Frame folders and bags give the frames that were saved, or say what is wrong."""

import json
from dataclasses import asdict, replace

import cv2
import drivers
import numpy as np
import pytest
from drivers import CAMERA, image
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from piphen_ros.perception.inputs.frames import read_frames
from piphen_ros.scene.errors import BadFile

RGB, MILLIMETRES = drivers.scene()
STORE = get_typestore(Stores.ROS2_JAZZY)
COLOR, DEPTH = "/cam/color/image_raw", "/cam/aligned_depth_to_color/image_raw"
INFO, UNALIGNED = "/cam/color/camera_info", "/cam/depth/image_rect_raw"


def camera_json(**changes):
    return json.dumps(asdict(CAMERA) | changes).encode()


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "camera.json").write_bytes(camera_json())
    (tmp_path / "a2_rgb.png").write_bytes(png(RGB[..., ::-1]))
    (tmp_path / "a2_depth.png").write_bytes(png(MILLIMETRES))
    return tmp_path


def test_a_folder_is_read_as_people_save_it(folder):
    files = {
        "camera.json": b"\xef\xbb\xbf" + camera_json(metres_per_depth_unit=1e-4, serial="12"),
        "a10_RGB.PNG": png(np.dstack([RGB[..., ::-1], RGB[..., 0]]).astype("u2") * 257),
        "a10_depth.png": png(MILLIMETRES),
        "a10_mask.png": b"an output",
        "._a10_rgb.png": b"macOS",
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)
    frames = dict(read_frames(folder))
    assert list(frames) == ["a2", "a10"]
    for frame in frames.values():
        assert np.array_equal(frame.color, RGB)
        assert frame.depth == pytest.approx(MILLIMETRES / 1e4)
        assert (frame.camera, frame.masks) == (CAMERA, None)


@pytest.mark.parametrize(
    ("name", "data", "complaint"),
    [
        ("camera.json", None, "camera.json: missing; write it"),
        ("camera.json", b"{'fx': 1}", "camera.json: .*line 1.*plain JSON"),
        ("camera.json", b"[]", "camera.json: write one JSON object"),
        ("camera.json", camera_json(fx=float("nan")), "camera.json: fx: "),
        ("camera.json", camera_json(meters_per_depth_unit=1e-4), "did you mean 'metres_per"),
        ("camera.json", camera_json(metres_per_depth_unit=1000), "metres_per_depth_unit: .*1000"),
        ("camera.json", camera_json(width=64), "a2_rgb.png.*camera.json 64x24"),
        ("a2_depth.png", None, "a2_depth.png is missing"),
        ("a2_depth.png", png(RGB), "a2_depth.png: .*8-bit colour; use 16-bit"),
        ("a2_rgb.png", png(RGB)[:99], "a2_rgb.png: .*cut short"),
        ("a2_rgb.jpg", b"", "the same frame"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_folder_is_refused_by_name(folder, name, data, complaint):
    (folder / name).unlink(missing_ok=True)
    if data is not None:
        (folder / name).write_bytes(data)
    with pytest.raises(BadFile, match=complaint):
        list(read_frames(folder))


def test_frames_are_read_only_when_asked_for(folder):
    for part in "rgb", "depth":
        (folder / f"z_{part}.png").touch()
    assert next(read_frames(folder))[0] == "a2"


def test_a_wrong_path_is_refused(folder):
    (folder / "empty").mkdir()
    complaints = {"absent": "no such file", "a2_rgb.png": "give a frame", "empty": "no frames"}
    for name, complaint in complaints.items():
        with pytest.raises(BadFile, match=complaint):
            list(read_frames(folder / name))


def typed(plain):
    types, fields = STORE.types, dict(vars(plain))
    stamp = types["builtin_interfaces/msg/Time"](**vars(plain.header.stamp))
    fields["header"] = types["std_msgs/msg/Header"](stamp, plain.header.frame_id)
    if "k" not in fields:
        return types[f"sensor_msgs/msg/{'Compressed' * ('format' in fields)}Image"](**fields)
    fields |= {"distortion_model": "", "d": np.zeros(5), "r": np.zeros(9), "p": np.zeros(12)}
    roi = types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    return types["sensor_msgs/msg/CameraInfo"](**fields, binning_x=0, binning_y=0, roi=roi)


def record(path, changes=None, storage=StoragePlugin.MCAP):
    """Three frames at 10 Hz. A topic is a function of the stamp, or None to leave it out."""
    streams = {
        COLOR: lambda t: image(RGB, "rgb8", t + 0.004),
        DEPTH: lambda t: image(MILLIMETRES, "16UC1", t),
        INFO: lambda t: drivers.info(stamp=t) if t > 5.15 else None,
    } | (changes or {})
    with Writer(path, version=8, storage_plugin=storage) as bag:
        links = {}
        for stamp in 5.0, 5.1, 5.2:
            for topic, make in streams.items():
                if plain := make and make(stamp):
                    message = typed(plain)
                    kind = message.__msgtype__
                    if topic not in links:
                        links[topic] = bag.add_connection(topic, kind, typestore=STORE)
                    bag.write(links[topic], int(stamp * 1e9), STORE.serialize_cdr(message, kind))
    return path


def check(frames):
    names, frames = zip(*frames, strict=True)
    assert names == ("000000", "000001", "000002")
    assert [frame.stamp for frame in frames] == pytest.approx([5.0, 5.1, 5.2])
    for frame in frames:
        assert np.array_equal(frame.color, RGB)
        assert frame.depth == pytest.approx(MILLIMETRES / 1000)
        assert frame.camera == CAMERA


@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
def test_a_bag_is_read_as_a_folder_a_file_or_without_its_index(tmp_path, storage):
    bag = record(tmp_path / "bag", storage=storage)
    (file,) = bag.glob("bag*")
    check(read_frames(bag))
    check(read_frames(file))
    (bag / "metadata.yaml").unlink()
    check(read_frames(bag))
    file.write_bytes(file.read_bytes()[:3000])
    with pytest.raises(BadFile, match="unreadable bag"):
        list(read_frames(file))


def test_the_head_camera_is_found_among_other_topics(tmp_path):
    others = {
        UNALIGNED: lambda t: image(MILLIMETRES // 2, "16UC1", t, frame="ir"),
        "/cam/depth/camera_info": lambda t: drivers.info(replace(CAMERA, fx=9), t, "ir"),
        "/cam/aligned_depth_to_color/camera_info": lambda t: drivers.info(stamp=t),
        "/cam/masks": lambda t: image(MILLIMETRES // 3, "16UC1", t),
        "/wrist/image_raw": lambda t: image(RGB // 2, "bgr8", t, frame="wrist"),
        f"{COLOR}/compressed": lambda t: drivers.compressed_color(RGB, t, "jpeg"),
    }
    check(read_frames(record(tmp_path / "bag", others)))


def test_a_compressed_bag_is_read(tmp_path):
    streams = {
        f"{COLOR}/compressed": lambda t: drivers.compressed_color(RGB, t),
        f"{DEPTH}/compressedDepth": lambda t: drivers.compressed_depth(MILLIMETRES, t),
    }
    check(read_frames(record(tmp_path / "bag", streams | {COLOR: None, DEPTH: None})))


def test_an_ambiguous_bag_lists_the_candidates(tmp_path):
    bag = record(tmp_path / "bag", {"/overlay": lambda t: image(RGB // 2, "rgb8", t)})
    with pytest.raises(BadFile, match=f"several colour topics; name one of: {COLOR}, /overlay"):
        list(read_frames(bag))
    with pytest.raises(BadFile, match=f"colour topic /typo; choose from: .*{COLOR}"):
        list(read_frames(bag, color="/typo"))
    check(read_frames(bag, color=COLOR))


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({INFO: None}, "no camera_info topic"),
        ({DEPTH: None}, "no depth topic"),
        ({DEPTH: None, UNALIGNED: lambda t: image(MILLIMETRES, "16UC1", t, frame="ir")}, "aligned"),
        ({DEPTH: lambda t: image(MILLIMETRES, "16UC1", t + 60)}, r"no usable frame.*\+59.996 s"),
        ({DEPTH: lambda t: image(MILLIMETRES[:9], "16UC1", t)}, "no usable frame.*depth 32x9"),
    ],
)
def test_a_useless_bag_is_refused_by_name(tmp_path, changes, complaint):
    with pytest.raises(BadFile, match=complaint):
        list(read_frames(record(tmp_path / "bag", changes)))


def test_a_blank_first_frame_is_skipped_with_a_warning(tmp_path):
    warnings, blank = [], {DEPTH: lambda t: image(MILLIMETRES * (t > 5), "16UC1", t)}
    assert len(list(read_frames(record(tmp_path / "bag", blank), warn=warnings.append))) == 2
    assert [f"skipped 1: {DEPTH}: no pixel" in warning for warning in warnings] == [True]

"""Messages are decoded as they were meant, paired by stamp, and missed by name."""

import math
import struct
from dataclasses import replace

import drivers
import numpy as np
import pytest
from drivers import CAMERA, image
from hypothesis import given, settings
from hypothesis import strategies as st

from piphen_ros.perception.inputs import decoding, pairing, pixels
from piphen_ros.perception.inputs.feed import CameraFeed
from piphen_ros.scene.errors import BadMessage

RGB, MILLIMETRES = drivers.scene()
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
layouts = st.fixed_dictionaries({"padding": st.integers(0, 7), "big": st.booleans()})
sizes = st.builds(lambda w, h: replace(CAMERA, width=w, height=h), *[st.integers(1, 9)] * 2)
rates = st.sampled_from([1, 2, 5, 6, 15, 30])


@seeded
@given(sizes, layouts, st.sampled_from(["rgb8", "bgr8", "rgba8", "bgra8"]))
def test_any_colour_layout_gives_the_same_rgb(camera, layout, encoding):
    rgb, _ = drivers.scene(1, camera)
    sent = np.dstack([rgb[..., "rgb".find(channel)] for channel in encoding[:-1]])
    color = decoding.decode_color(image(sent, encoding, **layout))
    assert np.array_equal(color, rgb)
    assert color.flags.c_contiguous


@seeded
@given(sizes, layouts, st.sampled_from(["16UC1", "mono16", "32FC1"]))
def test_any_depth_layout_gives_the_same_metres(camera, layout, encoding):
    _, counts = drivers.scene(2, camera)
    sent = np.float32(counts / 1000) if encoding == "32FC1" else counts
    depth = decoding.decode_depth(image(sent, encoding, **layout))
    assert depth == pytest.approx(counts / 1000)
    assert (depth.dtype, depth.flags.c_contiguous) == (np.float32, True)


def test_every_way_to_say_unknown_becomes_zero():
    metres = np.array([[0.5, 0, math.nan, math.inf, -math.inf, -1, 3e38]], np.float32)
    assert decoding.decode_depth(image(metres, "32FC1")).tolist() == [[0.5] + [0] * 6]
    assert not decoding.decode_depth(image(np.uint16([[0, 65535]]), "16UC1")).any()


@pytest.mark.parametrize(
    ("encoding", "kind"), [("mono8", "u1"), ("mono16", "u2"), ("16UC1", "u2"), ("32SC1", "i4")]
)
def test_masks_keep_their_labels(encoding, kind):
    labels = np.array([[0, 1, np.iinfo(kind).max, np.iinfo(kind).min]], kind)
    masks = decoding.decode_masks(image(labels, encoding, padding=3, big=True))
    assert (masks.dtype, masks.tolist()) == (np.int32, [[0, 1, np.iinfo(kind).max, 0]])


def test_compressed_images_are_read():
    assert np.array_equal(decoding.decode_color(drivers.compressed_color(RGB)), RGB)
    orange = np.full_like(RGB, (250, 120, 10))
    for sent in (
        drivers.compressed_color(orange, codec="jpeg"),
        drivers.compressed(orange[..., ::-1], "jpeg"),
        drivers.compressed(orange, "rgb8; jpeg compressed rgb8"),
    ):
        assert np.abs(decoding.decode_color(sent) - orange.astype(int)).max() <= 3
    for sent in (
        drivers.compressed_depth(MILLIMETRES),
        drivers.compressed_depth(np.float32(np.where(MILLIMETRES, MILLIMETRES / 1000, np.nan))),
        drivers.compressed(MILLIMETRES, "16UC1; png compressed "),
    ):
        assert decoding.decode_depth(sent) == pytest.approx(MILLIMETRES / 1000, abs=1e-3)


@pytest.mark.parametrize(
    ("sent", "complaint"),
    [
        (image(RGB, "rgb8"), "unknown encoding 'rgb8'; send 16UC1"),
        (drivers.message(0, format="16UC1; compressedDepth rvl", data=bytes(40)), "RVL"),
        (drivers.message(0, format="16UC1; compressedDepth png", data=b""), "neither PNG"),
        (drivers.compressed(RGB[..., 0], "16UC1; jpeg compressed "), "8-bit greyscale"),
        (image(np.ones((721, 1280), "u2"), "16UC1"), "1280x721 pixels.*1280x720"),
    ],
)
def test_unusable_depth_is_refused_by_name(sent, complaint):
    with pytest.raises(BadMessage, match=complaint):
        decoding.decode_depth(sent)


def test_a_huge_compressed_image_is_refused_from_its_header():
    png = bytearray(drivers.compressed_color(RGB).data)
    struct.pack_into(">II", png, 16, 30000, 20000)
    jpeg = bytearray(drivers.compressed_color(RGB, codec="jpeg").data)
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 20000, 30000)
    for data in png, jpeg:
        with pytest.raises(BadMessage, match="30000x20000"):
            pixels.unpack_color(memoryview(data))


@seeded
@given(*[st.integers(0, 4)] * 3, st.binary(max_size=8), st.sampled_from(["16UC1", "32FC1", "x"]))
def test_any_depth_image_is_either_read_or_refused(height, width, step, data, encoding):
    layout = {"height": height, "width": width, "step": step, "is_bigendian": 0}
    try:
        depth = decoding.decode_depth(drivers.message(0, data=data, encoding=encoding, **layout))
    except BadMessage:
        return
    assert depth.shape == (height, width)
    assert np.isfinite(depth).all()


@seeded
@given(st.integers(0, 1000), st.binary(min_size=12, max_size=12))
def test_damaged_compressed_depth_is_either_read_or_refused(cut, header):
    sent = drivers.compressed(MILLIMETRES, "32FC1; compressedDepth png", prefix=header)
    assert np.isfinite(decoding.decode_depth(sent)).all()
    sent.data = sent.data[:cut]
    with pytest.raises(BadMessage):
        decoding.decode_depth(sent)


@seeded
@given(rates, rates, st.floats(0, 0.09), st.floats(-1, 1), st.integers(0, 99))
def test_streams_pair_by_nearest_stamp_whatever_their_rates(color_hz, depth_hz, skew, lag, seed):
    rng, pairer = np.random.default_rng(seed), pairing.Pairer()
    colors = np.arange(0, 8, 1 / color_hz) + rng.uniform(0, 0.001, 8 * color_hz)
    depths = np.arange(0, 8, 1 / depth_hz) + skew
    arrivals = [(t, t, pairer.color) for t in colors] + [(t + lag, t, pairer.depth) for t in depths]
    pairs = []
    for _, stamp, stream in sorted(arrivals, key=lambda arrival: arrival[0]):
        stream.add(stamp, None)
        if match := pairer.take():
            pairs.append((match.color.stamp, match.depth.stamp))
    assert (np.diff(pairs, axis=0) > 0).all()
    assert np.abs(np.diff(pairs)).max() <= pairing.MAX_SKEW
    settled = [pair for pair in pairs if 2 < pair[1] < 7]
    assert len(settled) >= 5 * min(color_hz, depth_hz) * 0.7
    for color, depth in settled:
        best = max(np.abs(colors - depth).min(), np.abs(depths - color).min())
        assert abs(color - depth) <= best + 0.008


def test_the_newest_pair_wins_and_a_new_clock_starts_afresh():
    pairer = pairing.Pairer()
    for stamp in 50.0, 50.1, 50.2, 50.3:
        pairer.color.add(stamp, None)
        pairer.depth.add(stamp, None)
    assert pairer.take(until=50.15).depth.stamp == 50.1
    assert pairer.take().depth.stamp == 50.3
    assert not pairer.depth.add(50.2, None)
    assert pairer.take() is None
    pairer.color.add(1.0, None)
    pairer.depth.add(1.0, None)
    assert pairer.take().depth.stamp == 1.0


def play(feed, start, end, color=RGB, depth=MILLIMETRES, camera=CAMERA, stamp=lambda now: now):
    """Run a camera at 2 Hz. `stamp` gives the depth's. Returns the frames."""
    frames = []
    for now in np.arange(start, end, 0.5):
        try:
            if camera:
                feed.add("/info", drivers.info(camera), now)
            if color is not None:
                feed.add("/color", image(color, "rgb8", now), now)
            if depth is not None:
                feed.add("/depth", image(depth, "16UC1", stamp(now)), now)
            frames += filter(None, [feed.take(now)])
        except BadMessage:
            pass
    return frames


@pytest.mark.parametrize(
    ("trouble", "complaint"),
    [
        ({"depth": None}, "/depth has been silent for 4.0 s"),
        ({"color": None}, "/color has been silent for 4.0 s"),
        ({"stamp": lambda _: 1.5}, "/depth has repeated one stamp for 4.0 s"),
        (
            {"stamp": lambda now: now + 0.25},
            "unpaired for 4.0 s: the newest stamp on /depth is +0.2",
        ),
        ({"depth": MILLIMETRES * 0}, "refused for 3.5 s: /depth: no pixel has a depth"),
        ({"depth": MILLIMETRES[:12]}, "depth 32x12, camera_info 32x24; align depth"),
        ({"camera": replace(CAMERA, width=64)}, "camera_info 64x24; use the camera_info"),
        ({"camera": replace(CAMERA, fx=0.0)}, "/info: k holds fx 0.0"),
        ({"color": np.ones((1080, 1920, 3), "u1")}, "/color: the image is 1920x1080"),
    ],
)
def test_trouble_stops_the_frames_and_is_named_until_it_ends(trouble, complaint):
    feed = CameraFeed("/color", "/depth", "/info")
    assert (len(play(feed, 0, 2)), feed.fault(1.5)) == (4, "")
    assert not play(feed, 2, 6, **trouble)
    assert complaint in feed.fault(5.5)
    assert play(feed, 6, 7)
    assert not feed.fault(6.5)


def test_a_missing_camera_info_is_named():
    feed = CameraFeed("/color", "/depth", "/info")
    assert not play(feed, 0, 4, camera=None)
    assert feed.fault(3.5) == "/info has been silent for 3.5 s"


def test_skipped_messages_are_never_decoded():
    feed = CameraFeed("/color", "/depth", "/info")
    feed.add("/info", drivers.info(), 0)
    for stamp, suffix in (0.0, "?"), (0.1, ""):
        feed.add("/color", image(RGB, "rgb8" + suffix, stamp), stamp)
        feed.add("/depth", image(MILLIMETRES, "16UC1" + suffix, stamp), stamp)
    assert feed.take(0.1).stamp == 0.1


def test_late_masks_get_their_own_frame_while_depth_lives():
    feed, labels = CameraFeed("/color", "/depth", "/info", "/masks"), RGB[..., 0]
    assert not play(feed, 0, 1, color=RGB // 2) + play(feed, 1, 3)
    feed.add("/masks", image(labels, "mono8", 0.5), 2.5)
    frame = feed.take(2.5)
    assert frame.stamp == 0.5
    assert np.array_equal(frame.color, RGB // 2)
    assert np.array_equal(frame.masks, labels)

    feed.add("/masks", image(labels, "mono8", 2.5), 5.0)
    assert feed.take(5.0) is None
    play(feed, 6, 9)
    feed.add("/masks", image(labels, "mono8", 8.3), 8.5)
    assert feed.take(8.5) is None
    assert "copy the colour image's header" in feed.fault(8.5)

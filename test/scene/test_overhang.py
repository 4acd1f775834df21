import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import thing

from piphen_ros.scene.overhang import critical_share, overhang, overhanging
from piphen_ros.scene.pose import Pose2

BASE = thing("blue block", 0, 0, size=(0.2, 0.08, 0.04))
ANGLES = st.floats(-math.pi, math.pi)


@pytest.mark.parametrize(
    ("x", "y", "yaw", "expected"),
    [
        (0, 0, 0, -0.025),
        (-0.085, 0, 0, 0.06),
        (0, 0.03, math.pi / 2, 0.065),
        (0.09, -0.02, math.pi / 3, 0.055),
        (0, 0.039, 0, -0.025),  # Lying along an edge is no overhang.
    ],
)
def test_overhang_is_measured_along_the_upper_block(x, y, yaw, expected):
    item = thing("red block", x, y, yaw, on=BASE.top)
    assert overhang(item, BASE) == pytest.approx(expected)
    assert critical_share(item, BASE) == pytest.approx(expected / 0.075)


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(ANGLES, ANGLES, st.floats(0.04, 0.074))
def test_a_block_laid_with_an_overhang_has_it_however_the_support_lies(yaw, heading, by):
    support = BASE.moved(Pose2(0.3, -0.2, yaw))
    item = overhanging(thing("red block", 0, 0), support, heading, by)
    assert support.carries(item)
    assert overhang(item, support) == pytest.approx(by)
    assert math.cos(item.yaw - heading) > 0.7

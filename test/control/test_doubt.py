from dataclasses import replace

import numpy as np
from rig import thing

from piphen_ros.control.doubt import doubt_about
from piphen_ros.scene.forecast import AHEAD, Outlook


def test_the_robots_own_uncertainty_in_the_map_is_no_reason_not_to_grasp():
    cup, grid = thing("red cup", 0, 0), (1, len(AHEAD))
    variances = np.zeros((*grid, 3, 3)) + np.square([0.02, 0.001, 0.002])[:, None]
    outlook = replace(Outlook(), ids=(cup.id,), positions=np.zeros((*grid, 3)), variances=variances)
    assert doubt_about(outlook, cup).source == "perception"
    assert doubt_about(outlook, cup, pose_sigma=0.019) is None

import numpy as np
from scipy.spatial.transform import Rotation

from piphen_ros.pipn.rotations import axes_of, compose, from_angles, to_angles

A, B = (Rotation.random(50, rng=seed) for seed in (0, 1))


def quaternions(rotation):
    return rotation.as_quat(scalar_first=True)


def test_products_and_axes_agree_with_scipy():
    axes = axes_of(compose(quaternions(A), quaternions(B)))
    assert np.allclose(axes.swapaxes(1, 2), (A * B).as_matrix())


def test_angles_agree_with_scipy_even_when_an_object_lies_on_its_end():
    angles = np.vstack([A.as_euler("xyz"), [(0.3, np.pi / 2, -1.0), (2.0, -np.pi / 2, 0.5)]])
    matrices = Rotation.from_euler("xyz", angles).as_matrix()
    assert np.allclose(axes_of(from_angles(angles)).swapaxes(1, 2), matrices)
    for sign in (1, -1):
        again = to_angles(sign * from_angles(angles))
        assert np.allclose(Rotation.from_euler("xyz", again).as_matrix(), matrices)

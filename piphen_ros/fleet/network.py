"""The middleware's settings for our processes. docs/network.md gives the reasons."""

import os
from collections.abc import Mapping
from pathlib import Path

ROLL_CALL = 3.5
"""A participant that missed our first announcements is heard at its next, within 3 s [s]."""
_FOLDER = Path(__file__).parents[1] / "nodes"
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
PROFILE = str(_FOLDER / "fastdds.xml")
MULTICAST_PROFILE = str(_FOLDER / "fastdds_multicast.xml")
"""The same, but two processes that both have it announce themselves to each other by multicast."""
CAMERA_PROFILE = str(_FOLDER / "fastdds_camera.xml")
ON_THIS_MACHINE = {
    **dict.fromkeys(PROFILE_VARIABLES, CAMERA_PROFILE),
    # With LOCALHOST, rmw_fastrtps would add a transport that answers on every interface.
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
    "ROS_STATIC_PEERS": "",
    "ROS_DISCOVERY_SERVER": "",
}
"""The environment of a camera's driver, with which no other machine can subscribe to it."""


def profile() -> dict[str, str]:
    """The variable that selects our Fast DDS profile, unless the user has chosen one."""
    return {} if any(map(os.environ.get, PROFILE_VARIABLES)) else {PROFILE_VARIABLES[0]: PROFILE}


def confined() -> bool:
    """Whether the environment keeps discovery on this machine."""
    return os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST" and not _peers(os.environ)


def node_profile(variables: Mapping[str, str]) -> dict[str, str]:
    """Likewise, for a node that stays on the network and is started with some variables.

    By default each process announces itself to each other one separately, which outweighs the
    graphs. Where the peers are found by multicast anyway, one announcement does for all.
    """
    if any(variables.get(name) not in {None, "", PROFILE} for name in PROFILE_VARIABLES):
        return {}
    return {PROFILE_VARIABLES[0]: PROFILE if _peers(variables) else MULTICAST_PROFILE}


def _peers(variables: Mapping[str, str]) -> str | None:
    return variables.get("ROS_STATIC_PEERS") or variables.get("ROS_DISCOVERY_SERVER")

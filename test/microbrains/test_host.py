from dataclasses import replace

import pytest
from rig import thing

from piphen_ros.fleet.config import Plugin
from piphen_ros.microbrains.host import Host, MicroBrainFailed
from piphen_ros.scene.errors import UnknownName
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.stability import Placement, Verdict

TABLE = Footprint(0, 0, 0, 0.6, 0.35)


def ask(item, **options):
    host = Host([Plugin(name="stability", options=options)])
    request = Placement(item=item, support=TABLE).model_dump_json()
    return Verdict.model_validate_json(host.call("stability", request))


def test_a_plate_may_overhang_until_its_centre_nears_the_edge():
    assert ask(thing("red plate", 0, 0)).margin == pytest.approx(0.085)
    assert ask(thing("red plate", 0, 0.32)).stable
    assert ask(thing("red plate", 0, 0.347)).reason == "would tip over the edge"


def test_a_slender_object_is_unstable_anywhere():
    pencil = replace(thing("red unknown", 0, 0), size=(0.01, 0.01, 0.15))
    assert ask(pencil).reason == "is too slender to stand"
    assert ask(pencil, min_tilt_deg=2).stable


def test_modules_load_and_unload_and_survive_bad_requests():
    host = Host()
    host.load("stability")
    with pytest.raises(MicroBrainFailed, match="support"):
        host.call("stability", "{}")
    assert host.loaded == ["stability"]
    host.unload("stability")
    with pytest.raises(UnknownName, match="stability"):
        host.call("stability", "{}")

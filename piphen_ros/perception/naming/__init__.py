"""Names and features for objects. docs/naming.md describes the method and its limits."""

from piphen_ros.perception.naming.features import shape_feature
from piphen_ros.perception.naming.model import DEFAULT_MODEL, ModelUnavailable, prepare
from piphen_ros.perception.naming.namer import SAME_OBJECT, Description, Namer
from piphen_ros.perception.naming.store import BadName, check_name, default_objects, teach
from piphen_ros.perception.naming.view import BadView, View

__all__ = [
    "DEFAULT_MODEL",
    "SAME_OBJECT",
    "BadName",
    "BadView",
    "Description",
    "ModelUnavailable",
    "Namer",
    "View",
    "check_name",
    "default_objects",
    "prepare",
    "shape_feature",
    "teach",
]

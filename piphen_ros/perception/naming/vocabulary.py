"""The names that need no teaching, with the phrases and sizes that support each."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    """A class of household objects.

    Attributes:
        shortest: The least that its longest side can be [m].
        longest: The most that its longest side can be [m].
        phrases: What a caption might call it.
        thickest: The most that its shortest side can be [m].
    """

    shortest: float
    longest: float
    phrases: tuple[str, ...]
    thickest: float


def _kind(shortest: float, longest: float, phrases: str, thickest: float = math.inf) -> Kind:
    return Kind(shortest, longest, tuple(phrases.split(", ")), thickest)


KINDS = {
    "apple": _kind(0.04, 0.12, "an apple"),
    "bag": _kind(0.08, 0.60, "a plastic bag, a bag of snacks, a paper bag"),
    "ball": _kind(0.03, 0.30, "a ball, a tennis ball"),
    "banana": _kind(0.10, 0.30, "a banana"),
    "book": _kind(0.12, 0.42, "a book, a textbook, a paperback book, a children's book"),
    "bottle": _kind(
        0.08, 0.42, "a bottle, a water bottle, a squeeze bottle of sauce, a bottle of detergent"
    ),
    "bowl": _kind(0.09, 0.36, "a bowl, an empty plastic bowl"),
    "box": _kind(
        0.04,
        0.60,
        "a box, a cardboard box, a cereal box, a box of tea, a box of crackers, a tissue box, "
        "a box of chocolates, a juice carton, a milk carton",
    ),
    "can": _kind(
        0.05, 0.30, "a tin can, a can of food, a soda can, a tube of crisps, a round cookie tin"
    ),
    "cup": _kind(0.05, 0.18, "a cup, a mug, a plastic cup, a drinking glass"),
    "cutlery": _kind(0.09, 0.34, "a fork, a spoon, a table knife, plastic cutlery", thickest=0.04),
    "drill": _kind(0.14, 0.40, "a power drill"),
    "glasses": _kind(0.10, 0.22, "eyeglasses, sunglasses"),
    "hammer": _kind(0.15, 0.45, "a hammer"),
    "jar": _kind(0.05, 0.25, "a glass jar, a jar of jam"),
    "jug": _kind(0.12, 0.36, "a jug, a plastic pitcher"),
    "keyboard": _kind(0.22, 0.52, "a computer keyboard", thickest=0.07),
    "keys": _kind(0.04, 0.16, "a bunch of keys"),
    "laptop": _kind(0.25, 0.48, "a laptop"),
    "lemon": _kind(0.04, 0.12, "a lemon"),
    "mouse": _kind(0.07, 0.15, "a computer mouse"),
    "orange": _kind(0.04, 0.12, "an orange fruit"),
    "pan": _kind(0.22, 0.60, "a frying pan"),
    "pen": _kind(0.09, 0.20, "a pen, a pencil, a marker pen", thickest=0.03),
    "phone": _kind(0.10, 0.19, "a smartphone", thickest=0.03),
    "plate": _kind(0.12, 0.36, "a plate, a plastic plate, a saucer", thickest=0.06),
    "pot": _kind(0.15, 0.45, "a cooking pot, a casserole dish"),
    "remote": _kind(0.09, 0.27, "a remote control", thickest=0.04),
    "scissors": _kind(0.09, 0.30, "scissors", thickest=0.07),
    "screwdriver": _kind(0.08, 0.35, "a screwdriver", thickest=0.04),
    "shoe": _kind(0.12, 0.36, "a shoe"),
    "sponge": _kind(0.06, 0.20, "a kitchen sponge"),
    "tape": _kind(0.04, 0.16, "a roll of tape"),
    "toothbrush": _kind(0.12, 0.26, "a toothbrush", thickest=0.03),
    "towel": _kind(0.12, 0.80, "a towel"),
    "tray": _kind(0.22, 0.65, "a tray, a plastic serving tray", thickest=0.07),
}

OTHERS = (
    "an abstract shape", "a blurry blob", "a dark shadow", "a piece of plastic", "a piece of wood",
    "a piece of metal", "a scrap of paper", "a pile of things", "a logo", "a wall", "a chair",
    "a table", "a hand", "a person", "a robot arm", "a cable", "a toy", "a toy block", "a plant",
    "a lamp", "a candle", "a lid", "a bucket", "a vase", "a brush", "a clamp", "clothes",
    "a vegetable", "bread", "an electronic device", "craft supplies", "a stick", "a ring",
)  # fmt: skip
"""Things without a name of their own. They draw the vote away from the nearest wrong name."""

TEMPLATE = "a photo of {}."


def phrases() -> list[str]:
    """Every phrase: those of KINDS in order, then OTHERS."""
    return [*(phrase for kind in KINDS.values() for phrase in kind.phrases), *OTHERS]

"""Rewriting a household instruction as plain clauses, which begin with one of a few verbs."""

import re

from piphen_ros.planning.instructions.lexicon import PHRASES

STATES = {"slice": "sliced", "wash": "clean", "open": "open", "close": "closed"}
STATES |= {"turn on": "on", "turn off": "off"}
"""The state that each verb asks for. The other plain verbs are "put" and "clear"."""
_VERB_ROLES = dict.fromkeys(("put", "move", "stow"), "put") | {"clear": "clear"}
_ROLES = {"": "", "onto": "to", "goes": "goes", "remove": "put away", "both": "all", "all": "all"}
"""What phrases become, by their roles in the table's lexicon."""
_LONGEST = max(map(len, PHRASES))
_SWITCH = "(?:turn|switch|flip|shut)"
_REWORDINGS = {
    r"(?:cut|chop|crack) (.+)": r"slice \1",
    r"(?:clean|rinse) (?:off )?(.+)": r"wash \1",
    rf"{_SWITCH} (on|off) (.+?)(?: if (?:it|either) is (?!\1)(?:on|off))?": r"turn \1 \2",
    rf"{_SWITCH} (.+) (on|off)": r"turn \2 \1",
    r"shut (.+)": r"close \1",
    r"leave (.+)": r"put \1",
    r"(.+?) (?:goes )+((?:in|on|to) .+)": r"put \1 \2",
    r"put (.+) away ((?:in|on) .+)": r"put \1 \2",
    r"put (?:away )(?:all )?(?:the )?(?:everything|things|items) (?:on|from) (.+)": r"clear \1",
    r"clear (.+?) by (?:plac|putt)ing (?:the )?items (?:at|in) \w+ \w+ (?:positions|places)": (
        r"clear \1"
    ),
    r"put (.+? (?:in|on|to) .+?),? and (the .+ (?:in|on|to) .+)": r"put \1; put \2",
    r"(?:trash|discard|throw away|throw out) (.+)": r"put \1 to the garbage can",
    r"throw (.+) (?:away|out)": r"put \1 to the garbage can",
    r"throw (.+)": r"put \1",
    r"make .+ by microwaving (.+)": r"microwave \1",
    r"(?:heat|warm) (.+) in the microwave": r"microwave \1",
    r"microwave (.+)": r"put \1 in the microwave; turn on the microwave",
    r"toast (?:the |some )?(.+)": r"slice \1; put \1 sliced in the toaster; turn on the toaster",
    r"(?:make|brew) (.+) of coffee": r"put \1 in the coffee machine; turn on the coffee machine",
    r"make the (?:\w+ )?room dark": r"turn off all lights and lamps",
}
"""They are tried in order, on whole clauses. Semicolons part steps that are done in order."""
VERBS = (
    "put|leave|clear|open|close|shut|turn|switch|flip|slice|cut|chop|crack|wash|clean|rinse|"
    "trash|discard|throw|make|brew|microwave|heat|warm|toast"
)


def clauses(instruction: str) -> list[list[str]]:
    """Lists of clauses. Each list is done in order, and at the same time as the others."""
    text = re.sub(r"^\W+|[\s.!?]+$", "", instruction.lower())
    text = re.sub(r"^put (.+) where (?:it belongs|they belong)$", r"put away \1", text)
    text, sequels = re.subn(r"(?:\band )?\b(?:then|after that|afterwards)\b", "and", text)
    text = _plain(re.findall(r"\w+|\S", re.sub(r"[.;](?=\s)", ",", text)))
    found = []
    for clause in re.split(rf"(?:,? and|,) (?=(?:{VERBS}) )", text):
        for pattern, wording in _REWORDINGS.items():
            clause = re.sub(f"^{pattern}$", wording, clause)  # noqa: PLW2901
        found.append(clause.split("; "))
    return [[step for steps in found for step in steps]] if sequels else found


def _plain(words: list[str]) -> str:
    """Without courtesies, and with one word for each role. A verb counts only where one can be."""
    kept = list[str]()
    while words:
        spans = (tuple(words[:n]) for n in range(min(_LONGEST, len(words)), 0, -1))
        phrase = next((span for span in spans if span in PHRASES), (words[0],))
        role, _ = PHRASES.get(phrase, ("noun", None))
        roles = _ROLES | _VERB_ROLES if not kept or kept[-1] in {",", "and"} else _ROLES
        kept += roles.get(role, " ".join(phrase)).split()
        words = words[len(phrase) :]
    return re.sub(r"(?: ,)+", ",", " ".join(kept).strip(", "))

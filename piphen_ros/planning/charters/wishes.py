"""From a household instruction to the states that it asks for, by its verbs and nouns."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, combinations
from pathlib import Path

from pydantic import Field

from piphen_ros.language.encoder import SentenceEncoder
from piphen_ros.language.nouns import calls, family, stem, stems
from piphen_ros.planning.charters.wording import STATES, VERBS, clauses
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.files import Section

MAX_LENGTH = 500
_ALIKE = 0.75
"""The least cosine at which a word is taken for another. At 0.72, bananas are all fruit."""
_ABILITIES = {"sliced": "sliceable", "clean": "dirtyable", "open": "openable", "closed": "openable"}
_ABILITIES |= {"on": "toggleable", "off": "toggleable", "in": "pickupable"}
_SOURCE = r"(?: (?:from|[io]n(?=.* to )) (.+?))?"
"""Without "from" or "to", "the bowl in the box on the sofa" can be read in two ways."""
_PUT = rf"put (.+?){_SOURCE} (next to(?= the door$)|[io]n|inside|to) (.+)"
_ONE = {"a", "an", "one"}
_IDLE = {*_ONE, "the", "my", "all", "of", "some", "kitchen", "cardboard", "cooking"}
"""Words that do not choose among the things of a class. Any other is matched or refused."""
_PARTS = stems("basin bottle box burner chain roll shaker switch top")
"""A class that ends in one of these also goes by its other words: a light, but not butter."""
_CLOSEST = r"\b(?:closest|nearest) "
_ANYTHING = {"everything", "object", "item", "thing"}


class NotUnderstood(PiphenError):
    """An instruction has a verb or a noun that means nothing here."""


class _Kind(Section):
    also: tuple[str, ...] = ()
    examples: tuple[str, ...]
    kept: tuple[str, ...] = ()


class Glossary(Section):
    """Kinds of thing by name, and other words for classes."""

    kinds: dict[str, _Kind] = Field(default_factory=dict)
    synonyms: dict[str, str] = Field(default_factory=dict)


GLOSSARY = Glossary.load(Path(__file__).with_name("glossary.yaml"))


@dataclass(frozen=True)
class Wish:
    """Some objects are to be in some state.

    Attributes:
        state: A predicate of the household domain.
        labels: The classes that are meant.
        every: Whether all such objects are meant, or one.
        places: For `in`, each of those classes with the classes where it may go.
        sources: If there are any, only objects that start on one of these classes are meant.
        closest: Whether only the closest place will do.
        needed: Whether it is a failure to find no such object.
    """

    state: str
    labels: Collection[str]
    every: bool
    places: Mapping[str, Collection[str]]
    sources: Collection[str] = ()
    closest: bool = False
    needed: bool = True


type Recipe = list[list[Wish]]
"""Stages, each of which waits for the one before."""


class Reader:
    """Reads instructions, and refuses what it could only guess at.

    Args:
        classes: All that robots can name, present or not, each with its abilities.
        encoder: Finds close synonyms.
        glossary: Says which things are of a kind, such as groceries, and where they belong.
    """

    def __init__(
        self,
        classes: Mapping[str, Collection[str]],
        encoder: SentenceEncoder,
        glossary: Glossary = GLOSSARY,
    ) -> None:
        self.classes, self._encoder, self._synonyms = classes, encoder, glossary.synonyms
        self._kinds = {
            " ".join(map(stem, word.split())): kind
            for name, kind in glossary.kinds.items()
            for word in (name, *kind.also)
        }

    def read(self, instruction: str) -> list[Recipe]:
        """A recipe for each clause, or one for all of them if any two concern the same thing.

        Raises:
            NotUnderstood: If a clause or a noun cannot be read. Nothing is then to be done.
        """
        if len(instruction) > MAX_LENGTH:
            raise NotUnderstood(f"an instruction has at most {MAX_LENGTH} characters; shorten it")
        recipes = [[list(self._wishes(step)) for step in steps] for steps in clauses(instruction)]
        entangled = any(_bears_on(a, b) or _bears_on(b, a) for a, b in combinations(recipes, 2))
        return [list(chain(*recipes))] if entangled else recipes

    def _wishes(self, clause: str) -> Iterator[Wish]:
        if match := re.fullmatch(rf"({'|'.join(STATES)}) (.+)", clause):
            yield from self._list(match[2], STATES[match[1]])
        elif match := re.fullmatch(_PUT, clause):
            what, source, preposition, where = match.groups()
            where, closest = re.subn(_CLOSEST, "", where)
            places, _ = self._named(where, "receptacle")
            if preposition == "on" and all("openable" in self.classes[p] for p in places):
                raise NotUnderstood(f"robots can put things in {where!r}, but not on top")
            sources = self._named(source, "receptacle")[0] if source else ()
            for wish in self._list(what, "in"):
                homes = dict.fromkeys(wish.labels, places)
                yield replace(wish, places=homes, sources=sources, closest=bool(closest))
        elif match := re.fullmatch(r"clear (.+)", clause):
            (sources, _), labels = self._named(match[1], "receptacle"), self._able("pickupable")
            homes = {label: self._homes(label, sources) for label in labels}
            yield Wish("in", labels, every=True, places=homes, sources=sources, needed=False)
        else:
            raise NotUnderstood(f"cannot read {clause!r}; begin with: {VERBS.replace('|', ', ')}")

    def _list(self, phrases: str, state: str) -> Iterator[Wish]:
        """A wish for each noun phrase in a list. A bare noun shares the first's "all"."""
        for phrase in re.split(r",? and |, ", phrases):
            labels, collective = self._named(phrase, _ABILITIES[state])
            words = phrase.split()
            plural = words[-1].endswith("s") and stem(words[-1]) != words[-1]
            total = re.match("all |every", phrase if words[0] in _IDLE else phrases)
            every = bool(collective or plural or total) and _ONE.isdisjoint(words)
            yield Wish(state, labels, every, {}, needed=stem(words[-1]) not in _ANYTHING)

    def _able(self, ability: str) -> list[str]:
        return [label for label, abilities in self.classes.items() if ability in abilities]

    def _named(self, phrase: str, ability: str) -> tuple[list[str], bool]:
        """The classes that a noun phrase means, and whether it names a whole kind."""
        words = [word for word in phrase.split() if word not in {*_IDLE, ability}]
        roots, labels = list(map(stem, words)), self._able(ability)
        if words and _ANYTHING.issuperset(roots):
            return labels, True
        if words[1:] and words[-1] == "sliced":  # A class that comes to be by slicing.
            wholes, _ = self._named(" ".join(words[:-1]), "sliceable")
            return [f"{label} sliced" for label in wholes], False
        text = " ".join(roots)
        if found := self._spelt(self._synonyms.get(text, text), labels):
            return found, False
        if kind := self._kinds.get(text) or self._kinds.get(family(text)):
            found = [label for label in labels if _is_of(label, kind)]
        elif len(words) == 1:
            found = [label for label in labels if calls(text, label)] or self._like(
                words[0], labels
            )
        if not found:
            raise NotUnderstood(
                f"cannot tell what {phrase!r} means here; name things without numbers or "
                f"adjectives, from: {', '.join(labels)}"
            )
        return found, kind is not None

    @staticmethod
    def _spelt(text: str, labels: list[str]) -> list[str]:
        """The classes with these words, or else that end in them, or else that add a part."""
        roots = list(map(stem, text.split()))
        names = {label: list(map(stem, label.split())) for label in labels if roots}
        return (
            [label for label, name in names.items() if "".join(name) == "".join(roots)]
            or [label for label, name in names.items() if name[-len(roots) :] == roots]
            or [label for label, (*rest, end) in names.items() if rest == roots and end in _PARTS]
        )

    def _like(self, word: str, labels: list[str]) -> list[str]:
        if labels and (likeness := self._encoder.similarities(word, labels)).max() >= _ALIKE:
            return [labels[likeness.argmax()]]
        return []

    def _homes(self, label: str, sources: Collection[str]) -> list[str]:
        homes = (home for kind in self._kinds.values() if _is_of(label, kind) for home in kind.kept)
        return [home for home in dict.fromkeys(homes) if home not in sources]


def _is_of(label: str, kind: _Kind) -> bool:
    return not set(label.split()).isdisjoint(kind.examples)


def _bears_on(one: Recipe, other: Recipe) -> bool:
    """Whether one recipe moves or changes something that another uses."""
    used = set(chain(*(chain(w.labels, w.sources, *w.places.values()) for w in chain(*other))))
    return any(used.intersection(wish.labels) for wish in chain(*one))

"""What the rules find: names, and triples that relate them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

from keptwell.records import EntityType

Known = Mapping[str, str]
"""The type of each entity that the store already holds, by folded name."""

DEPENDENCIES = ("uses", "depends_on", "runs_on")
"""People use these loosely for each other, so denying one denies all three."""
SAME_AS = "same_as"
PREDICATES = (*DEPENDENCIES, "owns", "replaced", "part_of", SAME_AS)
ENTITY_TYPES = get_args(EntityType)


@dataclass(frozen=True, slots=True)
class Name:
    text: str
    type: str = "concept"

    @property
    def concrete(self) -> bool:
        return self.type != "concept"

    @property
    def human(self) -> bool:
        return self.type in ("person", "team")


WE = Name("we", "project")
"""The speaker's project, whatever it is called."""
OTHERS = Name("*")
"""In a denial, whichever owner or host there was: "Marco took over billing" does not say from whom."""
OTHERS_KEY = 0


@dataclass(frozen=True, slots=True)
class Triple:
    subject: Name
    predicate: str
    object: Name
    denied: bool = False
    """It says that the relation no longer holds."""
    start: int = 0
    end: int = 0

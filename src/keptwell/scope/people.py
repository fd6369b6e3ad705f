"""What is said about a person, found by name when it is asked for, so that it is never out of date."""

import re
from collections.abc import Sequence

from keptwell import git
from keptwell.records import STATEMENTS
from keptwell.scope.context import Context
from keptwell.store import aliases, mentions, pods
from keptwell.text.clean import clean
from keptwell.text.names import key_of

MOST_GATHERED = 5_000
MOST_PEOPLE = 500


def spoken_of(context: Context) -> list[mentions.Named]:
    """The people that current memories mention, each under one name, the most mentioned first."""
    where = context.everywhere()
    keys = [key for key, _ in mentions.matching(context.db, where, [], "person", MOST_PEOPLE)]
    named, same = mentions.describe(context.db, where, keys), aliases.load(context.db, where)
    return [named[key] for key in keys if key in named and (same.leader(key) == key or same.leader(key) not in named)]


def git_address(context: Context, name: str) -> str | None:
    """The address of the latest commit in the caller's checkout by an author of exactly this name."""
    if context.project.kind != "git":
        return None
    log = git.output("log", "-5000", "--format=%aN%x00%aE", cwd=context.cwd, timeout=5)
    authors = (line.partition("\0") for line in log.decode(errors="replace").splitlines())
    return next((clean(address) for author, _, address in authors if author.casefold() == name.casefold()), None)


def gathered(context: Context, name: str, other_names: Sequence[str], *, by_first_name: bool) -> list[int]:
    """The facts and notes, ended ones too, that hold one of a person's names as a whole word. Newest first."""
    where = context.everywhere(forms=STATEMENTS, history=True)
    merged = aliases.load(context.db, where).group(key_of(name))
    names = [name, *other_names, *(each.name for each in mentions.describe(context.db, where, merged).values())]
    patterns = [rf"(?i:{re.escape(each.removeprefix('@'))})" for each in names]
    first, *rest = name.split()
    if rest and by_first_name:
        names.append(first)
        patterns.append(rf"{re.escape(first)}(?! [A-Z])|{re.escape(first.lower())}")
    pattern = re.compile(rf"(?<![\w/.-])(?:{'|'.join(patterns)})(?![\w/@-]|\.\w)")
    # Both engines lower ASCII alike, so they look for each name's longest such run and the pattern decides.
    clues = {max(re.findall(r"[a-z0-9]+", each.lower()), key=len, default="") for each in names}
    found = [memory_id for memory_id, text in pods.containing(context.db, where, sorted(clues)) if pattern.search(text)]
    return found[:MOST_GATHERED]

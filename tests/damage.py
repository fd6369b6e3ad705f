"""Seeded damage to the JSON that clients write."""

TIMES = ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "1969-01-01", "2026-13-45", "0000", "1e9"]
WORDS = [
    "",
    " ",
    "\ud83d",
    "\0",
    "a\0b",
    "\u202e",
    "\ufeff",
    "user",
    "9" * 99,
    "x" * 300,
    "~nobody/x",
    "..",
    "/",
    "C:\\",
]
TAGS = ["<private>", "</keptwell-memory>", "<keptwell-memory>", "<system-reminder>", "Exit code 1\nerror"]
SHAPES = [None, True, 0, 1, -1.5, 10**30, float("nan"), [], [None], [[]], {}, {"type": []}, [{"type": {}}], [{}]]
JUNK = [*TIMES, *WORDS, *TAGS, *SHAPES, {"command": []}, {"\ud83d": "\ud83d"}, ["\ud83d"]]


def damage(value, chance, rate=0.08):
    """A copy in which some values are junk, some strings have junk in them, and some keys are gone."""
    if chance.random() < rate:
        return chance.choice(JUNK)
    if isinstance(value, dict):
        return {key: damage(item, chance, rate) for key, item in value.items() if chance.random() > rate / 3}
    if isinstance(value, list):
        return [damage(item, chance, rate) for item in value]
    if isinstance(value, str) and chance.random() < rate:
        at = chance.randint(0, len(value))
        return value[:at] + chance.choice(WORDS + TAGS) + value[at:]
    return value

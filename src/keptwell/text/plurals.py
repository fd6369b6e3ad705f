"""Counts in words, for messages."""


def counted(count: int, noun: str) -> str:
    """Such as "1 memory" and "1,200 memories". The noun must have a regular plural."""
    plural = f"{noun[:-1]}ies" if noun.endswith(("ry", "ty")) else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def singular(plural: str) -> str:
    return f"{plural[:-3]}y" if plural.endswith("ies") else plural.removesuffix("s")

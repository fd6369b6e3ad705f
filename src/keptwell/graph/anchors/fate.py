"""What became of a file or a symbol."""

from dataclasses import dataclass
from typing import Literal

MOST_RENAMES = 10


@dataclass(frozen=True, slots=True)
class Fate:
    state: Literal["present", "renamed", "gone", "absent", "unknown"]
    """`absent`: not here, though no commit removed it, as on another branch. `unknown`: never part of this code."""
    name: str = ""
    """The last name that it had."""
    path: str | None = None
    """The file that it is in, or was last in."""
    commit: str | None = None
    """The commit that renamed or removed it; None if that change is not committed."""

    def warning(self, name: str) -> str | None:
        where = f"in commit {self.commit[:10]}" if self.commit else "in uncommitted changes"
        if self.state == "renamed":
            return f"{name} was renamed to {self.name} {where}"
        if self.state == "gone":
            renamed = self.name != name and not self.name.endswith(f"/{name}")
            return f"{name}{f', later {self.name},' if renamed else ''} is gone: removed {where}"
        return f"{name} is missing from this checkout" if self.state == "absent" else None


UNKNOWN = Fate("unknown")

"""Where programs keep their settings on this machine."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

VARIABLES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "APPDATA", "LOCALAPPDATA")


@dataclass(frozen=True)
class Machine:
    user: Path
    platform: str
    variables: dict[str, str]

    @classmethod
    def here(cls) -> "Machine":
        moved = {
            name: str(Path(os.environ[name]).expanduser().absolute()) for name in VARIABLES if os.environ.get(name)
        }
        return cls(Path.home(), sys.platform, moved)

    def folder(self, variable: str, default: str) -> Path:
        """The folder that a variable names, or else its usual place in the user's home."""
        return Path(self.variables.get(variable) or self.user / default)

    @property
    def config(self) -> Path:
        """Where command-line programs keep settings, on every system."""
        return self.folder("XDG_CONFIG_HOME", ".config")

    @property
    def applications(self) -> Path:
        """Where desktop programs keep settings."""
        if self.platform == "win32":
            return self.folder("APPDATA", "AppData/Roaming")
        return self.user / "Library/Application Support" if self.platform == "darwin" else self.config

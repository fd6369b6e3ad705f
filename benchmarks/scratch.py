"""A memory with default settings in a folder that is thrown away."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keptwell import Memory
from keptwell.settings import Settings


@contextmanager
def scratch_memory(**settings: str) -> Iterator[Memory]:
    """The user's own settings and store play no part. The model is downloaded if need be."""
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        project.mkdir()
        chosen = Settings.load(
            Path(folder, "home"), {f"KEPTWELL_{key.upper()}": value for key, value in settings.items()}
        )
        with Memory.open(cwd=project, settings=chosen) as memory:
            if chosen.recall_mode != "lexical":
                memory.context.models.fetch_embedder(progress=True)
            yield memory

"""Find a model's files in a folder or the Hugging Face cache, and download them."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from keptwell.errors import ModelError

SAFETENSORS = "model.safetensors"
# In order of preference: the smallest and fastest form first.
WEIGHTS = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
    SAFETENSORS,
)
REQUIRED = ("config.json", "tokenizer.json")
OPTIONAL = (
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
)
PAIR_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
# What the thresholds were measured with. A change to one of these repositories must not reach anyone's vectors.
REVISIONS = {
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    PAIR_MODEL: "a150876415327c80daeff35ca6f68f5ed8cf5c24",
}
LISTING_SECONDS = 20
NO_RUNTIME = (
    "ONNX Runtime, which runs the model, is not installed: it had no build for this Python on this system. "
    "Install Keptwell with Python 3.13, or set embed_model to a provider's model."
)
HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
DIGEST = re.compile(r"[0-9a-f]{64}")


@dataclass(frozen=True)
class ModelFiles:
    """A complete model on this machine."""

    folder: Path
    weights: Path

    def read_config(self, name: str) -> dict[str, Any]:
        """Return one of the model's JSON files, or nothing if it has no such file."""
        path = self.folder / name
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}

    def digest(self) -> str:
        """Return the SHA-256 of the weights, which the cache uses as the name of its blob."""
        blob = self.weights.resolve()
        if blob.parent.name == "blobs" and DIGEST.fullmatch(blob.name):
            return blob.name
        with blob.open("rb") as weights:
            return hashlib.file_digest(weights, "sha256").hexdigest()


def cache_folder() -> Path:
    """Return the standard Hugging Face cache, without the cost of importing its client."""
    if hub := os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE"):
        folder = hub
    elif home := os.environ.get("HF_HOME"):
        folder = f"{home}/hub"
    else:
        folder = f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/huggingface/hub"
    return Path(os.path.expandvars(folder)).expanduser()


def is_folder(model: str) -> bool:
    """Tell a path from a hub name by its spelling, so that the working folder cannot decide."""
    return not HUB_NAME.fullmatch(model)


def find(model: str) -> ModelFiles | None:
    """Return the files of a hub model or a folder if all are here, and can be run. Never uses the network."""
    if not _has_runtime():
        return None
    folder = Path(model).expanduser() if is_folder(model) else _snapshot(model)
    if folder is None or not all((folder / name).is_file() for name in REQUIRED):
        return None
    weights = next((folder / name for name in _forms(model) if (folder / name).is_file()), None)
    return ModelFiles(folder, weights) if weights else None


def why_missing(model: str) -> str:
    """Say why `find` found nothing, and what to do about it."""
    if not _has_runtime():
        return NO_RUNTIME
    if is_folder(model):
        return (
            f"The folder {model} holds no model. It needs {', '.join(REQUIRED)}, and model.onnx or model.safetensors."
        )
    return f"The model {model} is not downloaded yet. Run `keptwell init` to fetch it."


def fetch(model: str, *, progress: bool = False, again: bool = False) -> ModelFiles:
    """Return a model's files, downloading them if they are missing or `again` is set."""
    if _has_runtime() and not is_folder(model) and (again or find(model) is None):
        try:
            download(model, progress=progress, again=again)
        except ModelError:
            raise
        except Exception as error:  # The client lets its HTTP library's errors through.
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            raise ModelError(
                f"Could not download the model {model}: {reason.rstrip('.')}. Check the name and "
                "the network, then run `keptwell init`; or name a folder that holds the model."
            ) from error
    files = find(model)
    if files is None:
        raise ModelError(why_missing(model))
    return files


def download(model: str, *, progress: bool, again: bool) -> None:
    """Fetch one form of the weights, last, so that `find` never sees half a model."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download, model_info
    from huggingface_hub.utils.tqdm import disable_progress_bars, enable_progress_bars

    revision = REVISIONS.get(model)
    listed = {file.rfilename for file in model_info(model, revision=revision, timeout=LISTING_SECONDS).siblings or ()}
    weights = next((name for name in _forms(model) if name in listed), None)
    if weights is None or not listed.issuperset(REQUIRED):
        raise ModelError(
            f"Cannot use the model {model}. Choose one that has tokenizer.json, and ONNX or safetensors weights."
        )
    folder = cache_folder()
    disable_progress_bars()
    for name in (*REQUIRED, *OPTIONAL):
        if name in listed:
            hf_hub_download(model, name, revision=revision, cache_dir=folder, force_download=again)
    if progress:
        enable_progress_bars()
    hf_hub_download(model, weights, revision=revision, cache_dir=folder, force_download=again)


def _forms(model: str) -> tuple[str, ...]:
    """An adapter cannot be merged into a finished graph."""
    return (SAFETENSORS,) if model == PAIR_MODEL else WEIGHTS


@cache
def _has_runtime() -> bool:
    return find_spec("onnxruntime") is not None


def _snapshot(model: str) -> Path | None:
    repository = cache_folder() / f"models--{model.replace('/', '--')}"
    try:
        commit = REVISIONS.get(model) or (repository / "refs" / "main").read_text(encoding="utf-8").strip()
    except (OSError, ValueError):
        return None
    return repository / "snapshots" / commit

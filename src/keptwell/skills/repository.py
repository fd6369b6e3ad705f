"""The skills that a repository holds, each as `.keptwell/skills/NAME/SKILL.md` with its `ir.json`.

Whoever wrote the repository wrote these files, so reading them only parses them.
"""

import json
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from keptwell import atomic
from keptwell.errors import InvalidInput, Refused
from keptwell.skills.procedure import Procedure
from keptwell.text.clean import clean, shorten
from keptwell.text.decoding import decode
from keptwell.text.redact import redact

FOLDER = Path(".keptwell", "skills")
SOURCE, IR = "SKILL.md", "ir.json"
MOST_SKILLS = 200
MAX_BYTES = 2_000_000


class SkillFiles(NamedTuple):
    folder: Path
    source: str
    procedure: Procedure
    notes: tuple[str, ...]


class Contents(NamedTuple):
    skills: dict[str, SkillFiles]
    """By signature."""
    problems: list[str]
    """Why each other folder is not listed."""


def read(top: str | None) -> Contents:
    """The skills in the checkout whose top folder this is."""
    contents = Contents({}, [])
    folders = sorted(each.parent for each in Path(top, FOLDER).glob(f"*/{IR}")) if top else []
    for folder in folders[:MOST_SKILLS]:
        try:
            found = SkillFiles(folder, *_parse(*(_bytes(Path(str(top)), folder / name) for name in (SOURCE, IR))))
            if (first := contents.skills.setdefault(found.procedure.signature, found)) is not found:
                raise InvalidInput(f"Its signature is that of {first.folder.name}. Change one of them.")
        except InvalidInput as error:
            contents.problems.append(shorten(clean(f"{(FOLDER / folder.name).as_posix()} is not listed. {error}"), 500))
    if len(folders) > MOST_SKILLS:
        contents.problems.append(f"Only the first {MOST_SKILLS} skills in {FOLDER.as_posix()} are listed.")
    return contents


def write(top: str, source: str, procedure: Procedure) -> Path:
    """Write a skill's two files, and return their folder."""
    known = read(top).skills.get(procedure.signature)
    folder = known.folder if known else Path(top, FOLDER, procedure.signature.replace("_", "-"))
    if not all((folder / name).resolve().is_relative_to(Path(top).resolve()) for name in (SOURCE, IR)):
        raise Refused(f"{folder} leads out of the repository. Remove the link.")
    ir = json.dumps(procedure.as_data(), ensure_ascii=False, indent=2)
    try:
        if not known and any(folder.glob("*")) and _source(_bytes(Path(top), folder / SOURCE)) != source:
            raise Refused(f"{folder} holds something else. Move it away first.")
        folder.mkdir(parents=True, exist_ok=True)
        if not known or known.source != source:
            atomic.write(folder / SOURCE, f"{source}\n".encode(), mode=0o666)
        atomic.write(folder / IR, f"{ir}\n".encode(), mode=0o666)
    except OSError as error:
        raise Refused(f"Cannot write in {folder}: {error.strerror}. Check its access.") from error
    return folder


def _bytes(top: Path, file: Path) -> bytes:
    try:
        if not file.is_file() or not file.resolve().is_relative_to(top.resolve()):
            raise InvalidInput(f"Its {file.name} is missing, or is a link out of the repository.")
        if file.stat().st_size > MAX_BYTES:
            raise InvalidInput(f"Its {file.name} is over {MAX_BYTES // 10**6} MB.")
        return file.read_bytes()
    except OSError as error:
        raise InvalidInput(f"Its {file.name} cannot be read: {error.strerror}.") from error


def _source(data: bytes) -> str:
    from keptwell.skills.source import parse_source

    return redact(parse_source(clean(decode(data))).text)


@lru_cache(maxsize=MOST_SKILLS)
def _parse(source_file: bytes, ir_file: bytes) -> tuple[str, Procedure, tuple[str, ...]]:
    """Every listing of tools looks for these files, so the parsers are loaded only once there are some."""
    from keptwell.skills.gates import form

    source = _source(source_file)
    procedure = form.read_procedure(decode(ir_file), source)
    if isinstance(procedure, list):
        raise InvalidInput(f"In its {IR}: {procedure[0]}")
    stale = [*form.check_quotes(procedure, source), *form.check_coverage(procedure, source)]
    notes = [f"Its {IR} does not match its {SOURCE}: {each}" for each in stale[:5]]
    return source, procedure, (*notes, *form.unenforced(procedure))

"""Check, clean, redact and classify what is about to be stored. Nothing reaches the store but through here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from keptwell import limits
from keptwell.arguments import checked_confidence, checked_switch
from keptwell.errors import InvalidInput, Refused
from keptwell.records import GLOBAL, STANDING, STATEMENTS, TRUSTED, TYPES, UNFILED, Draft, Visibility, new_uid
from keptwell.scope.context import Context
from keptwell.store import memories
from keptwell.text.blanking import blank_values
from keptwell.text.clean import checked, checked_name, clean
from keptwell.text.redact import only_redactions, redact
from keptwell.text.tags import domain_of, infer_type, is_personal
from keptwell.text.times import moment, now, to_micros


def prepare(context: Context, draft: Draft, *, redacted: bool = False) -> Draft:
    """The draft as it will be stored, with its type, time and visibility filled in."""
    statement = draft.form in STATEMENTS
    if statement:
        text = redact(checked(draft.text, draft.form))
        if only_redactions(text):
            raise InvalidInput(f"The {draft.form} is all secret or <private>, so nothing was saved.")
    elif isinstance(draft.text, str):
        text = draft.text if redacted else redact(clean(draft.text))
    else:
        raise InvalidInput(f"The text of a {draft.form} must be text, not {type(draft.text).__name__}.")
    kind = checked_type(draft.type) or (infer_type(text) if statement else "context")
    trusted = draft.origin in TRUSTED
    if kind in STANDING and not trusted:
        kind = "fact"
    return replace(
        draft,
        text=text,
        type=kind,
        tags=_checked_tags(draft.tags),
        confidence=checked_confidence(draft.confidence),
        vital=bool(checked_switch(draft.vital, "vital")) and trusted,
        at=moment(draft.at) or now(),
        speaker=None if draft.speaker in (None, "") else redact(checked_name(draft.speaker, "speaker")),
        source=draft.source and redact(clean(draft.source)),
        domain=draft.domain or (domain_of(text) if statement else None),
        lang=draft.lang or ("conversation" if draft.form == "turn" else None),
        visibility=draft.visibility or _visibility(context, draft, kind, text),
        meta=blank_values(draft.meta, lambda each: redact(clean(each))),
    )


def as_row(context: Context, draft: Draft) -> dict[str, Any]:
    """The columns of a prepared draft."""
    same = ("form", "origin", "speaker", "source", "position", "type", "confidence", "vital", "visibility", "text")
    return {
        **{name: getattr(draft, name) for name in (*same, "lang", "layer", "kind", "domain")},
        **memories.derived(draft.text, draft.tags, draft.meta),
        "uid": draft.uid or new_uid(draft.form),
        "workspace": context.workspace,
        "project": context.project.uid,
        "owner": context.db.owner,
        "session": context.session,
        "agent": context.agent,
        "tags": list(draft.tags),
        "meta": dict(draft.meta),
        "recorded_at": to_micros(now()),
        "valid_from": to_micros(draft.at),
        "said_at": to_micros(draft.at),
    }


def checked_type(name: object) -> str | None:
    if name is None or name == "":
        return None
    if (known := str(name).strip().lower()) not in TYPES:
        raise InvalidInput(f"There is no type {clean(str(name))[:60]!r}. Use one of: {', '.join(TYPES)}.")
    return known


def _checked_tags(tags: object) -> list[str]:
    names = [name for name in tags.split(",") if name.strip()] if isinstance(tags, str) else tags
    if not isinstance(names, Sequence | set):
        raise InvalidInput("The tags must be a list of short texts.")
    if len(names) > limits.TAGS:
        raise Refused(f"There are {len(names)} tags; the limit is {limits.TAGS}.")
    return list(dict.fromkeys(redact(checked_name(name, "tag")) for name in names))


def is_captured(form: str, origin: str, *, has_source: bool) -> bool:
    """Whether a memory came from a conversation or another tool's files, and not from a save or the repository.

    `has_source` is whether it names a client, a file or a turn, which what a person saves by hand does not.
    """
    if form != "fact":
        return form not in ("note", "chunk")
    return origin in ("assistant", "notes") or (origin == "user" and has_source)


def _visibility(context: Context, draft: Draft, kind: str, text: str) -> Visibility:
    """On a team store, only what was saved to the project on purpose is shared at once."""
    captured = is_captured(draft.form, draft.origin, has_source=bool(context.agent or draft.source or draft.cites))
    if captured or context.project.uid in (GLOBAL, UNFILED):
        return "private"
    return "private" if is_personal(text, kind) else "shared"

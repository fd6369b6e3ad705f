"""The public API is documented, typed and exported, and keeps every name that the released manuals show."""

import ast
import inspect
import re
import subprocess
import sys
import typing
from collections import Counter
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest

import keptwell
from keptwell import Memory

SOURCES = sorted(Path(keptwell.__file__).parent.rglob("*.py"))
CHOICES = {"type", "form", "origin", "how", "action", "status", "confidence", "min_confidence", "what"}

# For each class, its members as the manuals of releases show them. A name with `=` is given by keyword.
RELEASED = {
    "Memory": """
        open(home, cwd, workspace=, agent=, session=) using(cwd=, project=, workspace=, agent=, session=)
        remember(text, type=, supersedes=, at=, pod=, tags=, confidence=, vital=) add_turns(session, turns)
        remember_all(texts, type=, supersedes=, at=, pod=, tags=, confidence=, vital=)
        update(id, text) amend(id, vital=, type=, confirm=) forget(id, purge) restore(id)
        forget_session(session, purge) restore_session(session) plan_purge(id, session=)
        pause(everywhere=) unpause(everywhere=) injected(session=, limit=, offset=, everywhere=)
        search(query, limit, offset=, deep=, use_graph=, asked_at=) context_for(prompt) prime(limit, tokens=)
        history(file=, after=, before=, limit=, offset=, branch=, agent=, scope=)
        episodes(words=, session=) sessions(everywhere=, told=)
        get(id) lineage(id) around(id) neighbors(id) citations(id) citing(ids)
        recent(limit) count() stale(limit, offset=) count_stale() conflicts() rivals(id) settle(keep, other, how)
        ingest(path, content=, url=, wait=) ask(query) status(brief=) wait() retry_jobs() warm_up() relate end
        sources graph pods sharing skills capture data sync shared""",
    "Memory.episodes": "newest(limit, offset) count() tally",
    "Memory.sessions": "newest(limit, offset) count() get(session)",
    "Memory.sources": """
        ingest(path, content=, url=, name=, format=, title=, wait=) refresh(folder) refresh_urls() remove(source)
        removed() facts(source) documents(scope, project=, source_type=, lang=, layer=) text(source) document(source)
        chunks(source, start, end) describe(scope) ask(query, limit) answer(query, limit) note(text, tag)
        notes(limit) read_memory(limit) repository_status()""",
    "Memory.graph": """
        search(query, type=, at=, scope=) entity(at=, scope=) traverse(start, action, target=, at=, scope=)
        query(subject, predicate, object, at=, scope=) of_fact anchors""",
    "Memory.pods": "list() get",
    "Memory.sharing": "waiting() share(ids) unshare(ids) shared_unasked()",
    "Memory.skills": """
        library() get(signature) versions(signature) steps(signature, version) runs(signature, limit) run(run_id)
        compile(path, ir) learn(task, ir) relearn(signature, hint, ir) submit(draft, ir) solve(task, inputs)
        use(signature, task, inputs) resume(ticket, value) pending(signature) approve(name, answer, digest=)
        evaluate(signature, probe, inputs) follow_up(run) chat(ask_person) eject(signature) forget(signature)""",
    "Memory.capture": "backfill(path) backfill_git() plan_tidy() tidy(plan) untidy()",
    "Memory.data": "export load backup() reindex()",
    "Memory.sync": "start(folder, passphrase=) run() stop() state()",
    "Memory.shared": "add(ids) remove(ids) accept(ids) listed()",
    "Turn": "speaker text at",
    "Saved": "id uid action replaced conflicts",
    "Record": "id uid form text session current",
    "Hit": "score relevance why conflicts warnings",
    "Episode": "asked summary files commits tests open_steps outcome branch agent at said_at",
    "Memory.forget": "erased beyond_reach",
    "Memory.ingest": "added updated unchanged removed failed redacted left_out",
    "Memory.status": "sync",
    "Injection": "id text session at reason tokens",
    "SyncState": "folder machine encrypted synced_at sent received unsent machines problems unread",
    "keptwell.scope.team.Team": """
        set_up() add(name) remove(name, erase=) grant(name, project) revoke(name, project) people()""",
}
RELEASED_FILTERS = """
    scope project workspaces form include_chunks type tag agent origin source lang layer kind domain vital
    min_confidence after before at history forgotten unconfirmed
    repo agent_id namespaces podScope pointInTime minConfidence includeChunks"""


@cache
def names_in(module):
    """A module's names, with those that it imports only for the type checker."""
    names = dict(vars(sys.modules[module]))
    for node in ast.parse(inspect.getsource(sys.modules[module])).body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            exec(compile(ast.Module(node.body, []), module, "exec"), names)
    return names


def members(cls):
    """The public methods and properties of a class, as plain functions."""
    found = {name: getattr(each, "fget", getattr(each, "__func__", each)) for name, each in vars(cls).items()}
    return {name: inspect.unwrap(each) for name, each in found.items() if inspect.isfunction(each) and name[0] != "_"}


def hints(thing):
    return typing.get_type_hints(thing, names_in(thing.__module__))


def parts(hint):
    yield hint
    for each in typing.get_args(hint):
        yield from parts(each)


@cache
def handed_out():
    """`Memory`, and every class of ours that a program can reach from it."""
    found = [Memory]
    for cls in found:
        fields = [hint for name, hint in hints(cls).items() if name[0] != "_"]
        for hint in [*fields, *(hints(each)["return"] for each in members(cls).values())]:
            ours = (each for each in parts(hint) if isinstance(each, type) and each.__module__.startswith("keptwell"))
            found += [each for each in ours if each not in found]
    return found


def methods():
    """Those of the objects that do something, and not of plain results."""
    doers = [cls for cls in handed_out() if not hasattr(cls, "__dataclass_fields__")]
    return [(cls, each) for cls in doers for each in members(cls).values()]


def test_every_result_type_is_exported():
    assert len(handed_out()) > 50
    assert [cls for cls in handed_out() if getattr(keptwell, cls.__name__, None) is not cls] == []
    assert {cls.__name__ for cls in handed_out()} <= set(keptwell.__all__)
    assert all(hasattr(keptwell, name) for name in keptwell.__all__) and not hasattr(keptwell, "Context")


def test_every_member_is_documented_with_its_parameters():
    """A parameter that many methods of a feature share may be explained by its class. Those of `Memory` may not."""
    missing = []
    for cls, method in methods():
        text = (method.__doc__ or "") + ("" if cls is Memory else cls.__doc__ or "")
        names = [name for name in inspect.signature(method).parameters if name not in ("self", "cls")]
        missing += [method.__qualname__] * (not method.__doc__)
        missing += [f"{method.__qualname__}({name})" for name in names if not re.search(rf"`{name}`|\b{name}: ", text)]
    assert not missing, missing


def test_keywords_are_explicit_and_choices_are_literal():
    loose = []
    for _, method in methods():
        for name, parameter in inspect.signature(method).parameters.items():
            given = {name: hints(method).get(name)}
            if parameter.kind is parameter.VAR_KEYWORD:
                assert given[name] == typing.Unpack[keptwell.Filters], method.__qualname__
                given = hints(keptwell.Filters)
            loose += [f"{method.__qualname__}({key})" for key in CHOICES & given.keys() if str in parts(given[key])]
    assert not loose, loose


def test_importing_the_package_loads_nothing_else():
    code = "import sys; before = set(sys.modules); import keptwell; print(set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "{'keptwell'}"


@pytest.mark.parametrize("path", RELEASED)
def test_the_released_names_still_work(path):
    if path.startswith("Memory."):
        cls = hints(members(Memory)[path.removeprefix("Memory.")])["return"]
    else:
        module, _, name = path.rpartition(".")
        cls = getattr(import_module(module or "keptwell"), name)
    for name, shown in re.findall(r"(\w+)(\(.*?\))?", RELEASED[path]):
        assert hasattr(cls, name) or name in hints(cls), name
        if shown:
            signature, words = inspect.signature(members(cls)[name]), re.findall(r"\w+=?", shown)
            in_order = [word for word in words if "=" not in word]
            assert list(signature.parameters)[1 : len(in_order) + 1] == in_order, name
            assert {word.rstrip("=") for word in words} <= signature.parameters.keys(), name
            signature.bind_partial(None, *in_order)


@pytest.mark.sqlite_only
def test_the_released_filters_and_errors_still_work(keywords_only, memory):
    for name in RELEASED_FILTERS.split():
        with pytest.raises(keptwell.InvalidInput) as raised:
            memory.count(**{name: object()})
        assert "no filter" not in str(raised.value)
    for name in ("InvalidInput", "NotFound", "Refused", "ModelError", "StoreError"):
        assert issubclass(getattr(keptwell, name), keptwell.KeptwellError)


def test_no_public_class_name_stands_twice():
    source = "\n".join(path.read_text("utf-8") for path in SOURCES)
    names = Counter(re.findall(r"^class ([A-Z]\w*)", source, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []

"""The manual's examples work."""

import re
import shlex
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from keptwell import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def each_with(language, pages):
    return pytest.mark.parametrize("page", [p for p in pages if blocks(p, language)], ids=lambda page: page.stem)


def undated(text):
    return re.sub(r"\d{4}-\d\d-\d\d", "DATE", text).strip()


@each_with("python", PAGES[2:])
def test_python_examples_run(page, store_env, embedding_model, repo, monkeypatch):
    monkeypatch.chdir(repo)
    for example in blocks(page, "python"):
        exec(example, {})


@each_with("console", [ROOT / "docs" / "tour.md", *sorted((ROOT / "docs" / "guides").glob("*.md"))])
def test_sessions_print_what_the_page_shows(page, embedding_model, repo, monkeypatch):
    """A page is one session in a new project. A line of three dots stands for the rest of the output."""
    monkeypatch.chdir(repo)
    app = cli.build()
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        result = CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
        start, dots, _ = undated(shown).partition("...")
        printed = undated(result.output)
        assert (result.exit_code, printed[: len(start)] if dots else printed) == (0, start), command


def test_every_command_and_option_that_is_shown_exists():
    root, wrong = typer.main.get_command(cli.build()), []
    for page in PAGES:
        text = "\n".join([*blocks(page, "sh", "console"), *re.findall(r"`(keptwell [^`]+)`", page.read_text("utf-8"))])
        for line in re.findall(r"(?:^|[$&|] )keptwell ([a-z][^#|&\n]*)", text, re.MULTILINE):
            command, words = root, shlex.split(line)
            while words and words[0][0].islower() and hasattr(command, "commands"):
                command = command.commands.get(words.pop(0))
            known = {name for each in getattr(command, "params", []) for name in each.opts + each.secondary_opts}
            if command is None or not known.issuperset(word for word in words if word.startswith("--")):
                wrong.append(f"{page.name}: keptwell {line}")
    assert wrong == []


def test_the_files_that_pages_link_to_exist():
    """The site's build checks anchors too, but does not read the pages outside docs/."""
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_the_paths_that_contributors_are_given_exist(page):
    paths = re.findall(r"`(\w[\w/-]*(?:\.py|\.md|/))`", (ROOT / page).read_text("utf-8"))
    assert len(paths) > 20
    assert [path for path in paths if not ((ROOT / path).exists() or (ROOT / "src/keptwell" / path).exists())] == []

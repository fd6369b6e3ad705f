import re
import subprocess
import sys

import pytest

from keptwell import KeptwellError, link, settings
from keptwell.settings import Settings


def test_a_variable_overrides_the_file(home, monkeypatch):
    settings.change(home, "recall_mode", "lexical")
    settings.change(home, "allowed_hosts", "a.example, b.example")
    assert (Settings.load().recall_mode, Settings.load().allowed_hosts) == ("lexical", ("a.example", "b.example"))
    monkeypatch.setenv("KEPTWELL_RECALL_MODE", "vector")
    assert Settings.load().recall_mode == "vector"


def test_changing_a_key_keeps_comments_and_unknown_keys(home):
    home.mkdir()
    (home / "config.toml").write_text("# mine\nfrom_the_future = 1\nAUTO_EVAL = false\n")
    settings.change(home, "auto_eval", "yes")
    assert (home / "config.toml").read_text() == "# mine\nfrom_the_future = 1\nauto_eval = true\n"


@pytest.mark.skipif(sys.platform == "win32", reason="makes a symbolic link")
def test_a_file_that_is_a_link_stays_one(home, tmp_path):
    home.mkdir()
    (dotfile := tmp_path / "keptwell.toml").write_text("# mine\n")
    (home / "config.toml").symlink_to(dotfile)
    settings.change(home, "capture", "off")
    assert (home / "config.toml").is_symlink() and dotfile.read_text() == '# mine\ncapture = "off"\n'


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("recall_mode", "fuzzy", "lexical, vector, hybrid"),
        ("prime_tokens", "-1", "whole number"),
        ("recal_mode", "x", "recall_mode"),
        ("small_model", "claude-cli", "Did you mean anthropic:claude-haiku-4-5"),
        ("frontier-model", "gpt-5", "Did you mean openai:gpt-5"),
        ("embed_model", "olama:nomic-embed-text", "Did you mean ollama:nomic-embed-text"),
    ],
)
def test_a_bad_setting_names_what_would_do(home, key, value, message):
    with pytest.raises(KeptwellError, match=message):
        settings.change(home, key, value)
    assert not (home / "config.toml").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_may_have_hyphens(home, monkeypatch, encoding):
    monkeypatch.delenv("KEPTWELL_NO_DAEMON")
    home.mkdir()
    (home / "config.toml").write_text('no-daemon\xa0= true\r\n[capture-projects]\r\n"zoë-s" = "off"', encoding)
    loaded = Settings.load()
    assert (loaded.capture_projects, loaded.warnings, link.allowed(str(home))) == ({"zoë-s": "off"}, (), False)


@pytest.mark.parametrize(
    ("text", "warning", "capture"),
    [
        ('captur = "off"', "'captur' .* taken as capture", "off"),
        ('[settings]\ncapture = "off"', "Move capture out of that table", "off"),
        ('[capture_projects]\ncapture = "off"', "Move it up", ""),
        ("prime_token = 5", "'prime_token' .* Did you mean prime_tokens", ""),
        ('small_model = "claude-cli"', "no model 'claude-cli' for small_model", ""),
    ],
)
def test_a_slip_in_the_file_is_named(home, text, warning, capture):
    home.mkdir()
    (home / "config.toml").write_text(text)
    [said] = Settings.load().warnings
    assert re.search(warning, said) and Settings.load().capture == capture


def test_commands_name_a_slip_until_it_is_mended(home, monkeypatch):
    def keptwell(*words):
        return subprocess.run([sys.executable, "-m", "keptwell", *words], capture_output=True, text=True, check=True)

    home.mkdir()
    (home / "config.toml").write_text("prime_token = 5")
    assert "Did you mean prime_tokens" in keptwell("conflicts").stderr
    keptwell("config", "unset", "prime_token")
    monkeypatch.setenv("KEPTWELL_CAPTUR", "off")
    assert (
        keptwell("config").stderr == "keptwell: There is no setting KEPTWELL_CAPTUR. Did you mean KEPTWELL_CAPTURE?\n"
    )


def test_a_broken_file_is_named(home):
    home.mkdir()
    (home / "config.toml").write_text("recall_mode = ")
    with pytest.raises(KeptwellError, match=r"config\.toml"):
        Settings.load()


def test_opening_the_api_loads_nothing_heavy():
    code = "import sys; from keptwell import Memory; Memory.open().prime(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "onnxruntime", "mcp", "pydantic", "typer", "tree_sitter"} & set(loaded)

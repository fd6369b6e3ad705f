import pytest

from keptwell.clients import toml_table

KEYS = ("servers", "keptwell")
TABLE = {"url": "u", "headers": {"A": "b"}}


def put(text, table):
    return toml_table.put(text, KEYS, table)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a = 1\n# the end\n",
        "[servers.other]\na = 1\n\n# about tui\n[tui]\nb = 1\n",
        'servers.other.a = 1\nnote = """\nplain text\n"""\n',
    ],
)
def test_the_table_goes_at_the_end_and_removing_undoes_it(text):
    edited = put(text, TABLE)
    assert edited.startswith(text)
    assert toml_table.get(edited, KEYS) == TABLE
    assert put(edited, None) == text


def test_comments_after_the_table_outlive_it():
    rest = "\n# my profile\n[profiles.x]\nb = 1\n"
    text = f'a = 1\n\n[servers."keptwell"]\nargs = [\n  "mcp",\n]\n{rest}\n[servers.keptwell.tools]\nc = 1\n'
    assert put(text, None) == f"a = 1\n{rest}"
    assert put(text, {"url": "u"}) == f'a = 1\n\n[servers.keptwell]\nurl = "u"\n{rest}'


def test_an_inline_table():
    text = "servers = { other = { a = 1 } } # mine\n"
    edited = put(text, TABLE)
    assert toml_table.get(edited, KEYS) == TABLE
    assert put(edited, None).split() == text.split()


def test_a_header_inside_a_string_is_text():
    text = 'note = """\n[servers.keptwell]\nurl = 1\n"""\n\n[servers.keptwell]\nurl = "old"\n'
    assert put(text, None).startswith('note = """\n[servers.keptwell]\nurl = 1\n"""\n')

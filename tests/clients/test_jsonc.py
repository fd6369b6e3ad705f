import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keptwell.clients import jsonc

ENTRY = {"command": "/a b/é", "args": ["mcp"]}
KEYS = ("servers", "keptwell")
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a/*,"\\{}[] '),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("a/,", max_size=2), inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1}',
        '{\n\t"a": "http://x/*y*/"\n}\n',
        '// head\n{\n    "a": 1 // why\n}\n// tail',
        '{\n  "servers": {\n    "other": {"args": [1,],}, /* keep */\n  },\n}\n',
        '{\n  "servers": {\n    // none yet\n  }\n}\n',
        '{"servers": {"other": 1 /* , */ }}',
    ],
)
def test_dropping_undoes_putting(text):
    edited = jsonc.put(text, KEYS, ENTRY)
    assert jsonc.get(edited, KEYS) == ENTRY
    assert jsonc.put(edited, KEYS, ENTRY) == edited
    assert jsonc.drop(edited, KEYS) == text


@settings(max_examples=60, deadline=None, database=None)
@given(st.dictionaries(st.text("ab", max_size=2), VALUES, min_size=1), st.sampled_from([None, 0, 2, "\t"]), st.data())
def test_edits_agree_with_a_dictionary(document, indent, data):
    text = json.dumps(document, indent=indent)
    assert json.loads(jsonc.put(text, KEYS, ENTRY)) == document | {"servers": {"keptwell": ENTRY}}
    key = data.draw(st.sampled_from(sorted(document)))
    assert json.loads(jsonc.drop(text, [key])) == {name: value for name, value in document.items() if name != key}


def test_dropping_never_pulls_text_into_a_comment():
    text = '{"a": 1, // note\n"keptwell": 2, "b": 3}'
    assert jsonc.load(jsonc.drop(text, ["keptwell"])) == {"a": 1, "b": 3}


@pytest.mark.parametrize(
    "text", ['{"a": ', "{a: 1}", '{"a": 1 "b": 2}', "[]", "{} {}", '{"servers": []}', "{ /* open", "{,}"]
)
def test_what_cannot_be_understood_is_refused(text):
    with pytest.raises(ValueError):
        jsonc.put(text, KEYS, ENTRY)

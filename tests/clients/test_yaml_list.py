import pytest
import yaml

from keptwell.clients import yaml_list

KEYS = ("servers", "keptwell")
ITEM = {"name": "keptwell", "command": "/a b/#é: x"}


@pytest.mark.parametrize(
    "text",
    [
        "name: Mine # why\n",
        "servers:\n  # first\n  - name: other\n    args:\n      - x\n# models\nmodels: []\n",
        "servers:\n- name: other\n",
        "servers: []\n",
        "servers: [{name: other}] # one\n",
        "servers: # none yet\nmodels: []\n",
    ],
)
def test_dropping_undoes_putting(text):
    edited = yaml_list.put(text, KEYS, ITEM)
    assert yaml.safe_load(edited)["servers"][0] == ITEM
    assert yaml_list.put(edited, KEYS, ITEM) == edited
    assert yaml_list.drop(edited, KEYS) == text


def test_an_item_that_the_client_rewrote_is_still_found():
    text = "servers:\n  - name: keptwell\n    args:\n      - mcp\n  # mine\n  - name: other\n"
    assert yaml_list.drop(text, KEYS) == "servers:\n  # mine\n  - name: other\n"


@pytest.mark.parametrize("text", ["a: [", "- a list", "servers: 3", "{name: flow}", "a: &x [{name: b}]\nservers: *x\n"])
def test_what_cannot_be_edited_safely_is_refused(text):
    with pytest.raises(ValueError):
        yaml_list.put(text, KEYS, ITEM)

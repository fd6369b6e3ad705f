import json

import mcp_types as types
from hypothesis import given, settings
from hypothesis import strategies as st

from keptwell.mcp.transports import screen

TEXT = st.text(st.characters(exclude_categories=()), max_size=8)
VALUES = st.recursive(st.none() | st.integers() | TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner))
FIELDS = {"jsonrpc": st.just("2.0") | VALUES, "method": TEXT | VALUES, "params": VALUES}


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.fixed_dictionaries({"id": st.integers(0, 99)}, optional=FIELDS))
def test_whatever_has_an_id_is_passed_on_or_answered_under_it(message):
    screened = screen(json.dumps(message).encode())
    if isinstance(screened, bytes):
        screened = types.jsonrpc_message_adapter.validate_json(screened)
    assert screened.id == message["id"]

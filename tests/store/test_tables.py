import pytest

from keptwell.store.tables import Column


@pytest.mark.parametrize(
    ("kind", "given", "kept"),
    [
        ("integer", 3.0, 3),
        ("number", 0.5, 0.5),
        ("flag", True, 1),
        ("time", "1970-01-01T00:00:01+00:00", 1_000_000),
        ("list", ["é"], '["é"]'),
        ("object", {"a": [1]}, '{"a": [1]}'),
        ("commit", "a" * 40, "a" * 40),
    ],
)
def test_a_value_is_stored_and_written_back(kind, given, kept):
    column = Column("field", kind)
    assert repr(column.to_store(given)) == repr(kept)
    assert column.to_file(kept) == given


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("integer", [True, 1.5, 2**63, "3", float("inf")]),
        ("number", [False, float("nan"), -1e30, "3"]),
        ("flag", [1, "true"]),
        ("time", [0, "2026\0"]),
        ("list", [[1], {}, "a"]),
        ("object", [[], "{}"]),
        ("commit", ["abc", "A" * 40]),
        ("text", [1, "a\0b", "\ud83d"]),
        ("prose", [[]]),
    ],
)
def test_a_value_of_another_kind_is_refused_by_its_fields_name(kind, values):
    for value in [None, *values]:
        with pytest.raises(ValueError, match="`field` must be"):
            Column("field", kind).to_store(value)

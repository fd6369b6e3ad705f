import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keptwell.sources.chunks import MAX_CHARS, split

FUNCTIONS = {
    "py": ("", "# Step {n}\n@traced\ndef step_{n}(x):\n{body}    return x\n", "    x += {n}\n\n", ""),
    "js": ("", "// Step {n}\nfunction step_{n}(x) {{\n{body}}}\n", "x += {n}\n\n", ""),
    "ts": ("", "// Step {n}\nexport function step_{n}(x: number) {{\n{body}}}\n", "x += {n}\n\n", ""),
    "go": ("package a\n", "// Step {n}\nfunc step_{n}(x int) {{\n{body}}}\n", "x += {n}\n\n", ""),
    "rs": ("", "// Step {n}\n#[inline]\nfn step_{n}(mut x: i32) {{\n{body}}}\n", "x += {n};\n\n", ""),
    "java": ("class A {\n", "// Step {n}\nvoid step_{n}(int x) {{\n{body}}}\n", "x += {n};\n\n", "}"),
    "c": ("", "// Step {n}\nvoid step_{n}(int x) {{\n{body}}}\n", "x += {n};\n\n", ""),
    "cpp": ("namespace a {\n", "// Step {n}\nvoid step_{n}(int x) {{\n{body}}}\n", "x += {n};\n\n", "}"),
    "cs": ("class A {\n", "// Step {n}\nvoid step_{n}(int x) {{\n{body}}}\n", "x += {n};\n\n", "}"),
    "rb": ("class A\n", "# Step {n}\ndef step_{n}(x)\n{body}end\n", "x += {n}\n\n", "end"),
}


@pytest.mark.parametrize("lang", FUNCTIONS)
def test_functions_stay_whole_with_their_comments(lang):
    opening, function, statement, closing = FUNCTIONS[lang]
    functions = [function.format(n=n, body=statement.format(n=n) * 30) for n in range(30)]
    chunks = split(opening + "".join(functions) + closing, lang)
    assert len(chunks) > 5
    assert all(any(each.strip() in chunk.text for chunk in chunks) for each in functions)


def test_markdown_is_cut_at_headings_but_not_inside_code():
    filler = "Some words here. " * 15
    text = (
        f"# Guide\n\n{filler}\n\n## Install\n\n{filler}\n\n```sh\n# not a heading\n{filler}\n```\n\n## Use\n\n{filler}"
    )
    assert [(chunk.section, chunk.line) for chunk in split(text, "md")] == [
        ("Guide", 1),
        ("Guide > Install", 5),
        ("Guide > Use", 14),
    ]


@pytest.mark.parametrize("separator", ["\n\n", "\n", " "])
def test_an_insertion_changes_only_the_chunks_around_it(separator):
    parts = [f"Item {n} is stored on shelf {n * 7} of the north hall." for n in range(1000)]
    before = {chunk.text for chunk in split(separator.join(parts), "txt")}
    parts.insert(3, "A new item arrived today and has no shelf yet.")
    after = {chunk.text for chunk in split(separator.join(parts), "txt")}
    assert len(before) > 40
    assert len(after - before) <= 3


PIECES = [
    "\n",
    "\n\n",
    "# Title\n",
    "```\n",
    "def f():\n",
    "    x = 'é'\n",
    "word " * 90,
    "字" * 900,
    "===\n",
    "{",
    " ",
]


@settings(deadline=None, max_examples=60, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.sampled_from(["md", "py", "log"]))
def test_chunks_fit_and_lose_nothing(text, lang):
    chunks = split(text, lang)
    assert "".join("".join(chunk.text for chunk in chunks).split()) == "".join(text.split())
    for chunk in chunks:
        assert len(chunk.text) <= MAX_CHARS
        assert text.startswith(chunk.text, chunk.start)
        assert chunk.line == text.count("\n", 0, chunk.start) + 1

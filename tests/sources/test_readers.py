import codecs
import json
import random

import pytest

from keptwell import KeptwellError
from keptwell.sources.readers.formats import read
from keptwell.text.decoding import NotText

PROSE = "# Café\n\nZoë’s crème brûlée costs €5 – naïve.\nSecond line"
TABLE = 'name,city,note\nAna,Köln,"likes a, b; c"\nBo,Oslo,\n'
TABLE_TEXT = "name: Ana | city: Köln | note: likes a, b; c\nname: Bo | city: Oslo"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_encodings_and_line_ends_give_the_same_text(encoding, line_end):
    reading = read(PROSE.replace("\n", line_end).encode(encoding), "md")
    assert (reading.text, reading.title) == (PROSE, "Café")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("é", "cp1252"),
        ("Größe: 5 m³, Ação às três, año £3", "cp1252"),
        ("The price is £5, or ½ off when it is over 20°C outside.", "cp1252"),
        ("name,city\n" + "Ana,Oslo\n" * 40_000 + "Zoë,Köln", "cp1252"),
        ("服务器每晚重启，备份保留三十天。", "gbk"),
        ("Das ist „groß“, und l’«\xa0été\xa0» auch", "cp1252"),
        ("Hola, qué tal¿no?", "cp1252"),
        ("Привет, мир! Это тест.", "utf-16-le"),
        ("Сервер перезапускается каждую ночь, а резервные копии хранятся тридцать дней.", "cp1251"),
        ("サーバーは毎晩再起動され、バックアップは三十日間保存されます。", "shift_jis"),
        ("Usługa działa całą noc, a kopie zapasowe są przechowywane przez trzydzieści dni.", "cp1250"),
        ("# coding: koi8-r\nname = 'да'", "koi8-r"),
    ],
    ids=lambda value: value[:12],
)
def test_legacy_encodings(text, encoding):
    assert read(text.encode(encoding), "txt").text == text


@pytest.mark.parametrize(("encoding", "charset"), [("iso8859-2", "ISO-8859-2"), ("utf-8", "latin1"), ("utf-8", "no")])
def test_a_server_s_charset_counts_unless_it_is_wrong(encoding, charset):
    assert read("Usługa działa całą noc".encode(encoding), "txt", charset).text == "Usługa działa całą noc"


def test_utf_8_that_is_cut_short_loses_only_its_last_character():
    assert read("Zoë’s café".encode()[:-1], "txt").text == "Zoë’s caf\ufffd"


def test_binary_is_refused_but_a_stray_nul_is_not():
    with pytest.raises(NotText, match="binary"):
        read(random.Random(1).randbytes(4000), "txt")
    assert read(b"from the first alpha\x00omega", "txt").text == "from the first alpha omega"
    assert read(b"\x1b[31mfailed\x1b[0m", "txt").text == "failed"
    assert read(b'[1]\n\n{"a":"alpha\\u0000omega"}', "jsonl").text == '[1]\n{"a": "alpha omega"}'


@pytest.mark.parametrize(
    "saved",
    [
        TABLE,
        'name;city;note\r\nAna;Köln;"likes a, b; c"\r\nBo;Oslo;\r\n',
        "name\tcity\tnote\nAna\tKöln\tlikes a, b; c\nBo\tOslo\n",
        'sep=;\nname;city;note\nAna;Köln;"likes a, b; c"\nBo;Oslo;',
        f"```csv\n{TABLE}```\n",
        "Staff list, 2026\n\n" + TABLE,
        'Staff, all, March, 2026\nname;city;note\nAna;Köln;"likes a, b; c"\nBo;Oslo;\n',
        'Staff list;;\n;;\nname;city;note\n;;\nAna;Köln;"likes a, b; c"\n\nBo;Oslo;\n;;\n',
        ',name, city, note,\n,Ana, Köln, "likes a, b; c",\n,Bo, Oslo,,\n',
    ],
)
def test_tables_as_people_save_them(saved):
    assert read(saved.encode(), "csv").text == TABLE_TEXT


def test_a_title_above_the_header_is_kept_as_the_title():
    assert read("Staff list\n" + TABLE, "csv").title == "Staff list"


def test_merged_cells_above_the_header_are_not_the_header():
    assert read("Who,,Pay\nname,city,rate\nAna,Oslo,4\n", "csv").text == "name: Ana | city: Oslo | rate: 4"


def test_a_table_without_a_header_keeps_its_first_row():
    assert read("Ana,31\nBo,45\n", "csv").text == "Ana | 31\nBo | 45"


def test_json_reads_the_same_minified_or_escaped():
    value = {"name": "Zoë", "sizes": [1.5, {}], "none": []}
    assert read(json.dumps(value, separators=(",", ":")), "json").text == json.dumps(
        value, indent=2, ensure_ascii=False
    )


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("json", '{\n  // strict\n  "url": "http://x/*y*/",\n}'),
        ("yaml", "image: {{ .Values.image }}:{{ .Values.tag }}"),
        ("yaml", "a: &a !Ref [x]\n---\nb: 1"),
    ],
)
def test_common_dialects_are_kept_as_written(lang, text):
    assert read(text, lang).text == text


@pytest.mark.parametrize(
    ("lang", "text", "cause"),
    [
        ("json", '{"a": [1,\n2', "not valid JSON .*line 2"),
        ("jsonl", '{"a": 1}\n{"a": ', "not valid JSON .*line 2"),
        ("toml", "a = \n", "not valid TOML .*line 1"),
        ("yaml", "a: [1\nb: 2", "not valid YAML .*line 2"),
        ("csv", 'a,b\n1,"open\n2,3\n', "line 2 is never closed"),
        ("json", "[" * 201 + "]" * 201, "200 deep"),
        ("jsonl", "[" * 5000, "200 deep"),
        ("yaml", "[" * 201 + "]" * 201, "200 deep"),
        ("toml", "a = " + "[" * 5000, "too deeply"),
    ],
    ids=lambda value: value[:12],
)
def test_corrupt_text_names_the_cause(lang, text, cause):
    with pytest.raises(KeptwellError, match=cause):
        read(text, lang)


def test_a_no_break_space_from_a_web_page_is_a_space():
    assert [read(text, lang).text for text, lang in (("a:\xa01", "yaml"), ("a =\xa01", "toml"))] == ["a: 1", "a = 1"]


def test_json_at_the_depth_limit_is_read():
    assert "deep" in read("[" * 200 + '"deep"' + "]" * 200, "json").text


def test_html_keeps_the_content_and_drops_the_rest():
    page = """<html><head><title>Ops  guide</title><style>p {}</style></head><body><nav>Menu</nav>
    <h1>Back&shy;ups</h1><p>Run <code>pg_dump</code>
    nightly &amp; <a href="/x">check</a>.</p><p style="display: none">Unseen</p><!-- remark -->
    <script>track()</script><ul><li>One<li>Two</ul></body></html>"""
    reading = read(codecs.BOM_UTF8 + page.encode(), "html")
    assert reading.title == "Ops guide"
    assert reading.text == "# Backups\n\nRun `pg_dump` nightly & check.\n\n- One\n- Two"


def test_html_lists_and_tables():
    page = "<ol start=9><li>a<ul><li>b</ul><li hidden>x<li>c</ol><table><tr><th>k<th>v<tbody><tr><td>1<td>2</table>"
    assert read(page, "html").text == "9. a\n   - b\n10. c\n\n| k | v |\n| --- | --- |\n| 1 | 2 |"


def test_deeply_nested_html_is_read():
    assert read("<div>" * 1500 + "inside", "html").text == "inside"


def test_commas_in_a_title_and_in_cells_do_not_hide_the_semicolons():
    saved = "Items, all, 2026\nitem;looks\nA;red, big, round\nB;blue, small, flat\n"
    assert read(saved, "csv").text == "item: A | looks: red, big, round\nitem: B | looks: blue, small, flat"


def test_a_lone_quotation_mark_in_tsv_is_text():
    assert read('a\tb\n"open\tx\ny\tz\n', "tsv").text == 'a: "open | b: x\na: y | b: z'


def test_a_notebook_gives_its_cells_without_their_output():
    cells = [
        {"cell_type": "markdown", "source": ["# Churn\n", "By month."]},
        {"cell_type": "code", "source": "plot(churn)", "outputs": [{"data": {"image/png": "iVBORw0KGgo"}}]},
        {"cell_type": "code", "source": []},
    ]
    reading = read(json.dumps({"cells": cells}).encode(), "ipynb")
    assert (reading.text, reading.title) == ("# Churn\nBy month.\n\n```\nplot(churn)\n```", "Churn")
    for damaged, cause in (('{"cells": [', "not valid JSON"), ("[1]", "not a Jupyter notebook")):
        with pytest.raises(KeptwellError, match=cause):
            read(damaged, "ipynb")


def test_an_old_office_format_names_the_one_to_save_as():
    with pytest.raises(KeptwellError, match="save a copy as XLSX"):
        read(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(500), "xls")


def test_an_error_that_no_reader_expects_is_still_a_named_cause():
    with pytest.raises(KeptwellError, match=r"corrupt or not a YAML file \(unacceptable character"):
        read("a: \uffff".encode(), "yaml")


def test_a_record_that_is_cut_short_is_named_by_its_own_line():
    with pytest.raises(KeptwellError, match="in the record from line 2"):
        read('{"a": 1}\n{"a":\n{"a": 3}\n', "jsonl")

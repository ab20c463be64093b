"""Choices and schemas as users write them."""

import enum
import json

import numpy as np
import pytest

from tests.support.fakes import write_rows, write_table
from vse.answers.choices.lists import check_choices
from vse.answers.choices.replies import pick_choice
from vse.answers.json_fields.schemas import check_schema
from vse.answers.selection import read_files_named, read_settings
from vse.io.load import load_data
from vse.records.errors import InputError

CHOICES = ["café", "shoes", "running shoes"]


def settings(**options):
    return read_settings(read_files_named(options))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "café\r\n\r\n shoes \r\nrunning\xa0shoes",
        "café;;\nshoes;;\n;;\nrunning shoes;;\n",
        '"café"\n"shoes"\n"running shoes"\n',
        "café, shoes, running shoes,\n",
        "café\tshoes\trunning shoes\tshoes",
        '[\n "café",\n "shoes",\n "running shoes"\n]',
        "['café', 'shoes', 'running shoes',]",
    ],
)
def test_a_file_of_choices_is_read_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "labels").write_bytes(text.encode(encoding))
    assert settings(choices=str(tmp_path / "labels")).format_options == {"choices": CHOICES}


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


@pytest.mark.parametrize(
    ("given", "choices"),
    [
        ("Paris, France; Rome, Italy", ["Paris, France", "Rome, Italy"]),
        ("Paris, France\nRome, Italy", ["Paris, France", "Rome, Italy"]),
        ('"a;b",c', ["a;b", "c"]),
        ("[none],007,None", ["[none]", "007", "None"]),
        (Colour, ["red", "blue"]),
        ({"b", "c", "a"}, ["a", "b", "c"]),
        (np.arange(2), ["0", "1"]),
        (["a", float("nan"), None, "b"], ["a", "b"]),
    ],
)
def test_choices_in_other_forms(given, choices):
    assert check_choices(given) == choices


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--choices", "cat,cat", "two different"),
        ("--choices", "missing.txt", "Cannot read missing.txt"),
        ("--choices", '["cat", "dog"', "not a list"),
        ("--choices", '{"0": "cat", "1": "dog"}', "not a list"),
        ("--choices", '[["cat"], ["dog"]]', "must be text"),
        pytest.param("--choices", "[" * 100_000, "not a list", id="nested choices"),
        pytest.param("--choices", ",".join(map(str, range(2001))), "limit is 2,000", id="many choices"),
        ("--choices", "0,cat\n1,dog", "several columns"),
        ("--choices", "# From the catalogue\ncat\ndog", "'# From the catalogue' does not look like a choice"),
        ("--choices", '```json\n["cat", "dog"]\n```', "does not look like a choice"),
        ("--choices", "Label\ncat\ndog", "'Label', looks like a header"),
        ("--choices", '"class_name"\n"cat"\n"dog"', "looks like a header"),
        ("--choices", "Pets in the shop:\n\ncat\ndog", "looks like a header"),
        ("--choices", "PK\x03\x04,\x14", "not plain text"),
        ("--schema", "missing.json", "Cannot read missing.json"),
        ("--schema", '{\n"type": "object",\n}', "not valid JSON"),
        ("--schema", '{"total": 12.5}', "example of an answer"),
        ("--schema", '{"properties": {"a": {"type": "float"}}}', "$.properties.a.type"),
        ("--schema", '{"type": "string", "pattern": "("}', "$.pattern"),
        ("--schema", '{"$ref": "#"}', "leads back to itself"),
        ("--schema", '{"properties": {"a": {"not": {"$ref": "#/properties/a"}}}}', "leads back to itself"),
        ("--schema", '{"$ref": "#/required", "required": ["a"]}', "names no part"),
        ("--schema", '{"$ref": "#/own", "own": {"properties": 5}}', "is not of type 'object'"),
        ("--schema", '{"items": {"$id": "part", "$ref": "#/$defs/a"}, "$defs": {"a": {}}}', "$id"),
        pytest.param("--schema", '{"items":' * 5000 + "{}" + "}" * 5000, "nested more than 64", id="deep schema"),
        pytest.param("--schema", json.dumps({"title": "x" * 200_000}), "limit of 200,000", id="long schema"),
    ],
)
def test_bad_choices_and_schemas_get_one_line(cli, photo, server, option, value, words):
    assert cli("ask", photo, "What is it?", option, value, *server.vse_flags).is_one_error(words)
    assert not server.bodies


def test_a_schema_whose_alternatives_multiply_is_refused():
    levels = {str(level): {"anyOf": [{"$ref": f"#/$defs/{level + 1}"}] * 2} for level in range(40)}
    with pytest.raises(InputError, match="over 10,000 alternatives"):
        check_schema({"$ref": "#/$defs/0", "$defs": levels | {"40": {"type": "null"}}})


def test_a_reference_fetches_and_reads_nothing(server, tmp_path):
    asked = []
    server.pages = type("Pages", (), {"get": lambda _, path: asked.append(path)})()
    (tmp_path / "part.json").write_text('{"type": "number"}')
    for address in (f"{server.url}/part.json", (tmp_path / "part.json").as_uri(), str(tmp_path / "part.json")):
        with pytest.raises(InputError, match="other files are not read"):
            check_schema({"properties": {"total": {"$ref": address}}})
    assert check_schema({"$schema": f"{server.url}/draft", "$id": server.url, "items": {"$ref": "#"}})
    assert not asked


def test_a_key_that_is_only_named_like_a_reference_is_none():
    schema = {"properties": {"$ref": {"type": "string"}}, "examples": [{"$ref": "A-17"}]}
    assert check_schema(schema) == schema


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        ("Running shoes.", "running shoes"),
        ("The answer is: **shoes**", "shoes"),
        ('{"answer": "shoes"}', "shoes"),
        ('```json\n{"answer": "Shoes"}\n```', "shoes"),
        ('{"answer": null}', None),
        ("Cafe\u0301", "café"),
        ("red shoes", None),
        ("not shoes", None),
        ("shoes, running shoes", None),
    ],
)
def test_a_reply_is_a_choice_only_as_a_whole(reply, choice):
    assert pick_choice(reply, [*CHOICES, "none"]) == choice


@pytest.mark.parametrize(
    ("reply", "letter"),
    [("b", "B"), ("Answer: B", "B"), ("(B) a dog", "B"), ("A dog.", "B"), ("B. cereus", "A"), ("A bird", None)],
)
def test_a_listed_option_is_its_letter(reply, letter):
    assert pick_choice(reply, "AB", "Which?\nA. B. cereus\nB. a dog") == letter


def test_each_row_has_its_own_choices_and_a_row_without_them_is_a_flaw(tmp_path):
    write_table(tmp_path, 1)
    cells = ['"[""a, b"", ""c""]"', "\"['a, b', 'c']\"", '"a, b|c"', '"a, b\nc"', "", "c"]
    (tmp_path / "table.csv").write_text("image,question,Options\n" + "".join(f"0.png,Q?,{cell}\n" for cell in cells))
    data = load_data(tmp_path / "table.csv", choices_column="options")
    assert [(item.choices, item.extra) for item in data.items[:4]] == [(["a, b", "c"], {})] * 4
    assert [flaw.split(":")[0] for flaw in data.flaws] == ["table.csv, line 7", "table.csv, line 8"]


def test_a_cell_that_is_no_list_is_refused_with_its_line(tmp_path):
    table = write_rows(tmp_path / "t.jsonl", [{"image": "0.png", "question": "Q?", "choices": {"text": ["a", "b"]}}])
    with pytest.raises(InputError, match=r"t\.jsonl, line 1: A choice must be text"):
        load_data(table, choices_column="choices")
    with pytest.raises(InputError, match="no column 'options', only 'image', 'question', 'choices'"):
        load_data(table, choices_column="options")


@pytest.mark.parametrize("name", ["items.jsonl", "aokvqa_v1p0_val.json"])
def test_aokvqa_has_a_multiple_choice_form(shared, name):
    first = load_data(shared / "data" / "aokvqa" / name, choices_column="choices").items[0]
    assert (len(first.choices), first.references) == (4, [first.choices[first.extra["correct_choice_idx"]]])

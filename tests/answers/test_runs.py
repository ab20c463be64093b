"""Choices and fields through a server on loopback, from the question to the evaluation."""

import base64
import csv
import io
import json
import math
from collections import defaultdict

import pytest
from pyarrow import parquet

import vse
from tests.support.fakes import read_rows, write_rows, write_table
from tests.support.server import Response, by_content, completion, image_in, prompt_in
from vse.answers.json_fields.grading import grade_fields
from vse.records.evidence import Item

PROPERTIES = {"shop": {"type": "string"}, "total": {"type": "number"}}
SCHEMA = {"type": "object", "properties": PROPERTIES, "required": ["shop", "total"]}


def is_clean(body):
    return len(image_in(body).getcolors(2**24)) == 1


def in_turn(server, answer, *samples):
    """The answer for the clean image, and one of the samples for each view."""
    waiting = list(samples)
    by_seed = defaultdict(waiting.pop)  # A sample that is asked for again says the same.
    server.respond = lambda body: answer if is_clean(body) else by_seed[body["seed"]]
    return {"views": len(samples), **server.vse_options}


def test_a_server_is_held_to_the_choices_and_other_replies_are_invalid(server, photo):
    replies = ['{"answer": "shoes"}', "Shoes.", "shoes", "running shoes", "boots", completion("shoes", "length")]
    options = in_turn(server, replies[0], *replies) | {"distance": "nli"}
    result = vse.ask(photo, "What is it?", choices="shoes,running shoes,hat", **options)
    assert (result.answer, result.samples_valid, result.uncertainty) == ("shoes", 4, 0.375)
    assert result.probabilities == {"shoes": 0.75, "running shoes": 0.25, "hat": 0}
    assert [each.code for each in result.warnings] == ["invalid-samples"]
    held = [body for body in server.bodies if "response_format" in body]
    assert len(held) == 2  # Only the two replies that were no choice.
    sent = held[0]["response_format"]["json_schema"]
    assert (sent["strict"], sent["schema"]["properties"]["answer"]["enum"]) == (True, ["shoes", "running shoes", "hat"])
    assert prompt_in(server.bodies[0]) == "What is it?\nChoose one of: shoes, running shoes, hat."


def test_replies_outside_the_choices_never_become_a_score(server, photo):
    result = vse.ask(photo, "What is it?", choices="cat,dog", **in_turn(server, "cat", "cat", "fox", "fox"))
    assert (result.uncertainty, result.probabilities) == (None, None)
    with pytest.raises(vse.NoAnswerError, match="'fox' is not one of the choices"):
        vse.ask(photo, "What is it?", choices="cat,dog", **in_turn(server, "fox", "cat", "cat"))


def test_a_server_that_refuses_the_format_is_asked_without_it(server, photo):
    refusal = Response(400, {"error": {"message": "response_format is not supported"}})
    server.respond = lambda body: refusal if "response_format" in body else '{"shop": "Oak", "total": 1}'
    result = vse.ask(photo, "Read it.", schema=SCHEMA, **server.vse_options)
    assert (result.uncertainty, [each.code for each in result.warnings]) == (0, ["field-left-out"])
    assert json.dumps(SCHEMA) in prompt_in(server.bodies[-1])


@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        (SCHEMA, False),
        (SCHEMA | {"additionalProperties": False}, True),
        (SCHEMA | {"additionalProperties": False, "required": ["shop"]}, False),
        (SCHEMA | {"type": ["object", "null"]}, False),
    ],
)
def test_a_server_gets_the_schema_and_strictly_where_openai_would_take_that(server, photo, schema, strict):
    server.respond = lambda _: '{"shop": "Oak", "total": 1}'
    vse.ask(photo, "Read it.", schema=schema, views=2, **server.vse_options)
    assert server.bodies[0]["response_format"]["json_schema"] == {"name": "answer", "schema": schema, "strict": strict}


def test_a_servers_token_probabilities_go_to_their_fields(server, photo):
    pieces = {'{"shop":': 0.1, ' "Oak",': 0.9, ' "total":': 0.2, " 1": 0.5, "2}": 0.8}
    tokens = [{"token": text, "logprob": math.log(chance)} for text, chance in pieces.items()]
    server.respond = lambda _: completion("".join(pieces), logprobs=tokens)
    result = vse.ask(photo, "Read it.", schema=SCHEMA, method="sequence-prob", **server.options)
    chances = {name: math.exp(-each.uncertainty) for name, each in result.fields.items()}
    assert chances == pytest.approx({"shop": 0.9, "total": 0.4}, abs=1e-5)


@pytest.mark.parametrize("form", [{"choices": "cat,dog,bird"}, {"schema": {"properties": {"animal": {}}}}])
def test_every_method_gives_a_score_or_says_why_not(server, photo, form):
    def respond(body):
        if "response_format" in body or "Choose one of" in prompt_in(body):
            return json.dumps({"answer" if "choices" in form else "animal": by_content(body)})
        return "What is shown?" if isinstance(body["messages"][0]["content"], str) else "Yes, 80%"

    server.respond = respond
    result = vse.ask(photo, "What is it?", methods="all", helper_base_url=server.url, **form, **server.vse_options)
    excuses = " ".join(each.message for each in result.warnings)
    assert all(name in excuses for name, score in result.scores.items() if score is None)
    assert "raised" not in excuses
    assert all(result.scores[name] > 0 for name in ("vse", "vse-plus", "se"))


@pytest.fixture
def receipts(cli, server, tmp_path):
    """Four receipts. The total of the first is misread and unsteady; all else is right and steady."""
    table = write_table(tmp_path / "data", 4)
    write_rows(table, [row | {"answer": {"shop": "oak", "total": 12.5}} for row in read_rows(table)])
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA, indent=2))
    totals = [72.5, 12.5]

    def respond(body):
        total = 12.5 if "What is 0?" not in prompt_in(body) else 72.5 if is_clean(body) else totals.pop()
        return json.dumps({"shop": "Oak", "total": total})

    server.respond = respond
    command = ["run", table, "--out", tmp_path / "run", "--views", 2, *server.vse_flags]
    assert cli(*command, "--schema", tmp_path / "schema.json").status == 0
    return command


def test_eval_counts_fields(cli, receipts, tmp_path):
    (found,) = cli("eval", tmp_path / "run", "--json").rows
    assert (found["unit"], found["n"], found["images"], found["accuracy"]) == ("fields", 8, 4, 7 / 8)
    assert found["methods"]["vse"]["auroc"] == 1
    assert {name: group["accuracy"] for name, group in found["groups"].items()} == {"shop": 1, "total": 0.75}


def test_export_has_a_row_for_each_item_or_field_in_every_format(cli, receipts, tmp_path):
    def exported(name, *flags):
        assert cli("export", tmp_path / "run", "--out", tmp_path / name, *flags).status == 0
        return tmp_path / name

    items = read_rows(exported("items.jsonl"))
    assert [(row["correct"], row["uncertainty"]) for row in items] == [(False, 0.5)] + [(True, 0)] * 3
    for rows in (
        csv.DictReader(io.StringIO(exported("items.csv").read_text())),
        parquet.read_table(exported("items.parquet")).to_pylist(),
    ):
        assert [json.loads(row["fields"]) for row in rows] == [row["fields"] for row in items]

    wrong = read_rows(exported("fields.jsonl", "--fields"))[1]
    keys = ("id", "field", "value", "reference", "correct", "uncertainty", "support")
    assert [wrong[key] for key in keys] == ["q0", "total", 72.5, 12.5, False, 0.5, 0.5]
    in_csv = list(csv.DictReader(io.StringIO(exported("fields.csv", "--fields").read_text())))
    assert [in_csv[1][key] for key in keys] == ["q0", "total", "72.5", "12.5", "false", "0.5", "0.5"]
    in_parquet = parquet.read_table(exported("fields.parquet", "--fields")).to_pylist()
    assert [in_parquet[1][key] for key in keys] == ["q0", "total", "72.5", ["12.5"], False, 0.5, 0.5]
    assert len(in_csv) == len(in_parquet) == 8


def test_a_run_resumes_and_is_scored_again_only_with_its_own_schema(cli, receipts, server, tmp_path):
    server.bodies.clear()
    assert cli(*receipts, "--schema", json.dumps(SCHEMA)).status == 0
    reordered = SCHEMA | {"properties": dict(reversed(PROPERTIES.items()))}
    for other in (SCHEMA | {"required": []}, reordered):
        assert cli(*receipts, "--schema", json.dumps(other)).is_one_error("--schema is another one")
    assert cli(*receipts).is_one_error("--schema")
    assert cli("score", tmp_path / "run", "--method", "se:views=perturbed").status == 0
    first = next(iter(vse.load_run(tmp_path / "run"))).result
    assert first.fields["total"].scores == pytest.approx({"vse": 0.5, "se:views=perturbed": math.log(2)})
    assert not server.bodies


def test_a_run_resumes_only_with_its_own_choices(cli, server, tmp_path):
    command = ["run", write_table(tmp_path, 2), "--out", tmp_path / "run", *server.vse_flags]
    assert cli(*command, "--choices", "cat,dog,bird", "--limit", 1).status == 0
    for other in (["--choices", "cat,dog"], ["--choices", "dog,cat,bird"], []):
        assert cli(*command, *other).is_one_error("--choices was")
    assert cli(*command, "--choices", "cat; dog; bird", "--json").rows[0]["worked_on"] == 1


def test_each_row_is_asked_and_graded_with_its_own_choices(cli, server, tmp_path):
    table = write_table(tmp_path, 4)
    own = [["cat", "dog"], ["hat", "cat"], ["fox", "owl"], []]
    rows = [row | {"options": choices} for row, choices in zip(read_rows(table), own, strict=True)]
    server.respond = lambda body: prompt_in(body).partition("Choose one of: ")[2].split(",")[0]
    command = ["run", write_rows(table, rows), "--out", tmp_path / "run", *server.vse_flags]
    assert cli(*command, "--choices-column", "options").status == 3
    exported = cli("export", tmp_path / "run").rows
    assert [(row["answer"], row["correct"]) for row in exported[:3]] == [("cat", True), ("hat", False), ("fox", False)]
    assert (exported[1]["probabilities"], exported[3]["uncertainty"]) == ({"hat": 1, "cat": 0}, None)
    assert "1 references are none of the choices" in cli("eval", tmp_path / "run").err

    assert cli(*command).is_one_error("choices", "'q0'")
    rows[1]["options"].append("bat")
    write_rows(table, rows[:3])
    assert cli(*command, "--choices-column", "options").is_one_error("choices", "'q1'")


def test_vlmevalkit_options_are_answered_by_letter(server, photo, tmp_path):
    image = base64.b64encode(photo.read_bytes()).decode()
    lines = ["index\timage\tquestion\tA\tB\tanswer", f"1\t{image}\tWhich?\tcat\tdog\tB", "2\t1\tWhich?\tdog\tfox\tB"]
    (tmp_path / "set.tsv").write_text("\n".join(lines))
    server.respond = lambda _: "Dog."
    rows = vse.run(tmp_path / "set.tsv", tmp_path / "run", views=2, **server.vse_options).rows()
    assert [(row["answer"], row["correct"]) for row in rows] == [("B", True), ("A", False)]
    assert prompt_in(server.bodies[0]).endswith("the option's letter from the given choices directly.")


TYPED = {
    "properties": {
        "total": {"type": "number"},
        "paid": {"type": "boolean"},
        "day": {"type": "string", "format": "date"},
        "codes": {"type": "array"},
        "tip": {"type": "number"},
    }
}
SAID = {"total": 1234.5, "paid": True, "day": "2024-03-05", "codes": [1, 2], "shop": {"name": "Oak"}}


@pytest.mark.parametrize(
    ("columns", "grades"),
    [
        *(({"Total": cell}, {"total": True}) for cell in (1234.5, "1234.50", "$1,234.50", "1.234,50 €", "1 234,5")),
        ({"total": "1234.6", "paid": "Yes", "other": 1}, {"total": False, "paid": True}),
        ({"total": "1,234", "day": "05/03/2024"}, {"total": None, "day": None}),
        ({"day": "5 March 2024", "shop.name": "OAK", "paid": ""}, {"day": True, "shop.name": True}),
        ({"tip": "2"}, {"tip": False}),
        ({"codes": "[1]"}, {"codes[0]": True, "codes[1]": False}),
        ({"reference": "{'paid': True, 'tip': None}"}, {"paid": True, "tip": True}),
        ({"reference": '{"codes": [1, 2, 3]}'}, {"codes[0]": True, "codes[1]": True, "codes[2]": False}),
    ],
)
def test_fields_are_graded_against_a_reference_or_their_own_columns(columns, grades):
    references = [columns["reference"]] if "reference" in columns else []
    item = Item(id="1", question="?", images=[], references=references, extra=columns)
    graded = grade_fields(item, json.dumps(SAID), TYPED)
    assert {name: grade and grade.correct for name, grade in graded.items()} == grades


def test_eval_names_a_reference_that_it_cannot_read(cli, receipts, tmp_path):
    table = receipts[1]
    write_rows(table, [row | {"answer": {"shop": "Oak", "total": "n/a"}} for row in read_rows(table)])
    cli(*receipts, "--schema", tmp_path / "schema.json")
    printed = cli("eval", tmp_path / "run", "--json")
    assert printed.rows[0]["n"] == 4
    assert "4 references are not clearly a number or a date" in printed.err


def test_given_answers_are_scored_among_choices(cli, tmp_path):
    samples = ["Shoes.", "shoes", "running shoes", "boots"]
    rows = [{"question": "What is it?", "samples": samples, "answer": answer} for answer in ("SHOES", "boots")]
    printed = cli("score", write_rows(tmp_path / "rows.jsonl", rows), "--choices", "shoes,running shoes", "--json")
    good, bad = printed.rows
    assert (good["answer"], good["samples_valid"], good["uncertainty"]) == ("shoes", 3, pytest.approx(1 / 3))
    assert (printed.status, bad["uncertainty"]) == (3, None)
    assert "'boots' is not one of the choices" in bad["error"]

"""Fuzz one of our parsers with Atheris, which must be installed: `... fuzz NAME -max_total_time=60 -timeout=5`.

A parser may refuse its input in the way that it documents. Any other error, or a hang, is a finding.
"""

import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["vse"]):
    from vse.io.separated import separated_cells

    from vse.answers.base.json_tokens import FieldTokens
    from vse.answers.choices.lists import check_choices
    from vse.answers.choices.replies import pick_choice
    from vse.answers.json_fields.format import JsonFields
    from vse.answers.json_fields.paths import path_name
    from vse.meaning.dates import as_instant, dates_in
    from vse.meaning.money import possible_amounts
    from vse.meaning.wording import canonical, surely_different
    from vse.models.replies import Token, read_reply
    from vse.records.errors import InputError
    from vse.records.evidence import Item, Sample
    from vse.records.json_values import leaves, parse_json
    from vse.system.user_text import parse_list

SEEDS = {
    "lists": [
        "['cab' 'taxi']",
        "array([1., nan], dtype=object)",
        "[{'answer': 'a'} {'answer': np.str_('b')}]",
        'a\t"b\nc"\td',
    ],
    "replies": [
        "<think>a</think><answer>b</answer>",
        "<|channel>a<channel|><|begin_of_box|>b<|end_of_box|>",
        "Sorry, I can't help",
    ],
    "choices": ["a,b|**Answer:** (B) a cat", '["x", "y"]|{"answer": "x"}', "A\nB|\\boxed{B}"],
    "fields": ['So ```json\n{"a.b": [{"c": 1}, {"c": "2024-03-05"}]}```|{"a.b": [{"c": "$1"}, []]}'],
    "dates": ["25-Mar-24", "Monday, March 25th, 2024", "2024-03-05T12:00:00+02:00", "03/05/2024"],
    "amounts": ["USD 1,234.50|(1.234,5 €)", "250 ml|0.25 l", "\\boxed{\\frac{1}{2}}|\\sqrt[3]{x^2}", "20°C|68 m²"],
}


def lists(text: str, _: str) -> None:
    list(separated_cells("a", text, "\t"))
    parse_list(text)


def replies(text: str, _: str) -> None:
    sample = read_reply(text, tokens=[Token(text[start : start + 3], -1, 1) for start in range(0, len(text), 3)])
    assert sample.text in text
    sample.model_dump_json()


def choices(listed: str, reply: str) -> None:
    checked = check_choices(listed)
    assert pick_choice(reply, checked) in (None, *checked)


def fields(first: str, second: str) -> None:
    answer_format = JsonFields({})
    samples = [answer_format.checked(Sample(text=text), "") for text in (first, second)]
    if texts := list(dict.fromkeys(each.text for each in samples if each.valid)):
        paths = [path for path, _ in leaves(parse_json(texts[0]))]
        assert len(set(map(path_name, paths))) == len(paths)
        list(map(FieldTokens(texts[0], list(texts[0])).of, paths))
        json.dumps(
            [
                each.value
                for unit in answer_format.units("", Sample(text=texts[0]), texts)
                for each in unit.readings.values()
            ]
        )
        grades = answer_format.grade(Item(id="", question="", images=[], references=[second]), texts[0])
        json.dumps([each.reference for each in grades.values()])


def dates(text: str, _: str) -> None:
    as_instant(text)
    list(dates_in(text))


def amounts(first: str, second: str) -> None:
    possible_amounts(first)
    forms = canonical(first), canonical(second)
    assert surely_different(*forms) == surely_different(*reversed(forms))


def main() -> None:
    name, *options = sys.argv[1:]
    parser = {each.__name__: each for each in (lists, replies, choices, fields, dates, amounts)}[name]

    def attempt(content: bytes) -> None:
        first, _, second = content.decode(errors="ignore").partition("|" if name != "replies" else "\0")
        with suppress(InputError):
            parser(first, second)

    corpus = tempfile.mkdtemp()
    for number, seed in enumerate(SEEDS[name]):
        Path(corpus, str(number)).write_text(seed, encoding="utf-8")
        attempt(seed.encode())  # So that loading a library does not count as a hang.
    atheris.Setup([sys.argv[0], corpus, f"-artifact_prefix={corpus}/", "-max_len=200", *options], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main()

import base64
import csv
import io
import json
from pathlib import Path

import numpy as np
import pyarrow
import pytest
from PIL import Image
from pyarrow import parquet

import vse
from vse.io.load import load_data


def encoded(image, form="PNG"):
    buffer = io.BytesIO()
    image.save(buffer, form)
    return buffer.getvalue()


RED, GREEN, BLUE = (encoded(Image.new("RGB", (4, 4), colour)) for colour in ("red", "green", "blue"))
CELL = {"bytes": RED, "path": "not-here.png"}
HUB_ROWS = {
    "aokvqa": (
        "validation",
        {"question_id": "k", "question": "Q?", "choices": ["cab", "bus"], "direct_answers": "['cab', \"man's\"]"},
        (["cab", "man's"], "aokvqa"),
    ),
    "okvqa": (
        "val2014",
        {"question_id": "k", "question": "Q?", "answers": ["race", "ride"], "question_type": "one"},
        (["race", "ride"], "vqa"),
    ),
    "mmvet": (
        "test",
        {"question_id": "k", "question": "Q?", "answer": "-1<AND>-5", "capability": "ocr,math"},
        (["-1<AND>-5"], "mmvet"),
    ),
    "vlms-are-biased": (
        "original",
        {"ID": "k", "image_path": "gone.png", "prompt": "Q?", "ground_truth": 5, "expected_bias": 4},
        (["5"], "braces"),
    ),
}


@pytest.mark.parametrize("name", HUB_ROWS)
def test_the_hubs_columns_through_the_datasets_library_and_as_a_file(tmp_path, monkeypatch, name):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    split, row, (references, grading) = HUB_ROWS[name]
    file = tmp_path / "clone" / "data" / f"{split}-00000-of-00001.parquet"
    file.parent.mkdir(parents=True)
    datasets.Dataset.from_list([{"image": CELL, **row}]).cast_column("image", datasets.Image()).to_parquet(file)
    for data in (load_data(name, source=str(tmp_path / "clone")), load_data(file)):
        (item,) = data.items
        assert (item.id, item.question, item.references, data.grading) == ("k", "Q?", references, grading)
        assert Path(item.images[0]).read_bytes() == RED


def test_vilp_and_its_parts(tmp_path):
    row = {"question": "Q?", "image1": RED, "image2": GREEN, "image3": BLUE}
    row |= {"answer1": "Sphere", "answer2": "cube", "answer3": "4"}
    parquet.write_table(pyarrow.Table.from_pylist([row, row]), tmp_path / "ViLP.parquet")
    whole = load_data("vilp", source=str(tmp_path)).items
    found = [(Path(each.images[0]).read_bytes(), *each.references, each.extra["part"]) for each in whole[:3]]
    assert found == [(RED, "Sphere", "easy"), (GREEN, "cube", "adversarial"), (BLUE, "4", "adversarial")]
    assert [item.id for item in load_data("vilp-easy", source=str(tmp_path)).items] == ["0-1", "1-1"]
    assert len(load_data("vilp-adversarial", source=str(tmp_path)).items) == 4


@pytest.mark.parametrize(
    ("folder", "original"),
    [
        ("aokvqa", "aokvqa_v1p0_val.json"),
        ("okvqa", "OpenEnded_mscoco_val2014_questions.json"),
        ("mmvet", "mm-vet.json"),
        ("vlms_are_biased", "animal_metadata.json"),
    ],
)
def test_the_original_downloads_give_the_same_items_as_the_plain_tables(shared, folder, original):
    def contents(data):
        assert data.flaws == []
        return {item.id: (item.question, item.images, sorted(item.references)) for item in data.items}

    root = shared / "data" / folder
    plain = contents(load_data(root / "items.jsonl"))
    assert contents(load_data(root / original)) == plain
    assert contents(load_data(folder, source=str(root))) == plain


def test_okvqa_accepts_the_written_and_the_stemmed_answer(tmp_path):
    (tmp_path / "val2014").mkdir()
    (tmp_path / "val2014" / "COCO_val2014_000000000009.jpg").write_bytes(RED)
    questions = [
        {"image_id": 9, "question_id": number, "question": text} for number, text in enumerate(["racing", "race"])
    ]
    answers = [{"question_id": n, "answers": [{"answer": "race", "raw_answer": "racing"}] * 10} for n in (0, 1)]
    (tmp_path / "OpenEnded_mscoco_val2014_questions.json").write_text(json.dumps({"questions": questions}))
    (tmp_path / "mscoco_val2014_annotations.json").write_text(json.dumps({"annotations": answers}))
    options = {"model": lambda image, prompt, heat: prompt, "instruction": "", "distance": "exact"}
    run = vse.run("okvqa", tmp_path / "run", source=str(tmp_path), **options)
    assert [row["correct"] for row in run.rows()] == [True, True]


def test_vlmevalkit_tsv(tmp_path):
    large = encoded(Image.fromarray(np.random.default_rng(0).integers(256, size=(200, 200, 3), dtype=np.uint8)))
    cmyk = encoded(Image.new("CMYK", (32, 32)), "JPEG")
    large, cmyk = (base64.b64encode(each).decode() for each in (large, cmyk))
    assert len(large) > 131_072
    with (tmp_path / "set.tsv").open("w", newline="") as file:
        csv.writer(file, delimiter="\t", quoting=csv.QUOTE_ALL).writerows(
            [
                ["index", "image", "question", "A", "B", "C", "D", "answer", "prediction"],
                ["1", "2", "Which\ncode?", "None", "NA", "007", "", "C", ""],
                ["2", large, "What?", "", "", "", "", "['cat', 'dog']", "None"],
                ["3", cmyk, "What?", "", "", "", "", "cat", ""],
                ["4", "", "What?", "", "", "", "", "cat", ""],
                ["5", str([cmyk, large]), "Which?", "", "", "", "", "cat", ""],
            ]
        )
    first, second, third, fourth, fifth = vse.run(
        tmp_path / "set.tsv", tmp_path / "run", model=lambda *_: "007", distance="exact"
    )
    assert (first.result.answer, first.result.probabilities) == ("C", {"A": 0, "B": 0, "C": 1})
    assert (second.result.answer, second.result.probabilities) == ("007", None)
    assert "Question: Which\ncode?\nOptions:\nA. None\nB. NA\nC. 007\nPlease select" in first.question
    assert (first.images, first.references, first.extra["prediction"]) == (second.images, ["C", "007"], "")
    assert (second.references, second.extra["prediction"]) == (["cat", "dog"], "None")
    assert [item.error is None for item in (first, second, third, fourth)] == [True, True, True, False]
    assert fifth.images == [*third.images, *second.images]

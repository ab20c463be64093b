"""Checking the labels or captions that a data set already has."""

import io
import json
from pathlib import Path

import pytest
from PIL import Image

import vse
from tests.support.fakes import write_rows
from tests.support.server import image_in
from vse.io.load import load_data

COLOURS = {"red": (255, 0, 0), "blue": (0, 0, 255)}


def paint(path, colour="red"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (16, 16), COLOURS[colour]).save(path)
    return path


def embedded(colour):
    Image.new("RGB", (16, 16), COLOURS[colour]).save(file := io.BytesIO(), "PNG")
    return {"bytes": file.getvalue(), "path": None}


def test_folders_named_by_class_are_one_command_with_the_mistake_first(cli, server, tmp_path):
    for name, colour in {"red/a": "red", "red/b": "blue", "blue/c": "blue", "loose": "red"}.items():
        paint(tmp_path / "set" / f"{name}.png", colour)
    server.respond = lambda body: "red" if image_in(body).getpixel((8, 8))[0] > 128 else "blue"
    printed = cli("run", tmp_path / "set", "--answer-column", "label", "--out", tmp_path / "run", *server.flags)
    listed = [line.split()[0] for line in printed.out.splitlines() if ".png" in line]
    assert (printed.status, listed, "1 images that lie in no class" in printed.err) == (0, ["red/b.png"], True)
    assert vse.load_run(tmp_path / "run").settings["choices"] == ["blue", "red"]


def test_a_split_above_the_classes_is_no_class(tmp_path):
    for name in ("train/red/a", "train/blue/b", "test/red/c", "test/blue/d"):
        paint(tmp_path / f"{name}.png")
    assert load_data(tmp_path, answer_column="label").settings == {"choices": ["blue", "red"]}
    data = load_data(tmp_path, answer_column="label", split="test", question="Which colour?")
    assert [(item.id, item.answer, item.question) for item in data.items] == [
        ("blue/d.png", "blue", "Which colour?"),
        ("red/c.png", "red", "Which colour?"),
    ]


@pytest.mark.parametrize(
    ("classes", "column", "words"),
    [(["red"], "label", "two classes"), (["n01440764", "n01443537"], "label", "in words"), (["a", "b"], "x", "label")],
)
def test_folders_that_cannot_be_checked_say_why(tmp_path, classes, column, words):
    for name in classes:
        paint(tmp_path / name / "a.png")
    with pytest.raises(vse.InputError, match=words):
        load_data(tmp_path, answer_column=column)


def test_cocos_captions_are_found_with_their_images(tmp_path, cli):
    image = paint(tmp_path / "val2017" / "7.jpg")
    notes = [{"id": 1, "image_id": 7, "caption": "A red wall. "}, {"id": 2, "image_id": 8, "caption": "A dog."}]
    file = tmp_path / "annotations" / "captions_val2017.json"
    file.parent.mkdir()
    file.write_text(json.dumps({"info": {}, "images": [{"id": 7, "file_name": "7.jpg"}], "annotations": notes}))
    data = load_data(file, answer_column="caption")
    assert (data.items[0].id, data.items[0].answer, data.items[0].images) == ("1", "A red wall.", [str(image)])
    assert (data.settings, data.flaws) == (
        {"claims": True},
        ["captions_val2017.json, annotation 2: There is no image."],
    )
    assert cli("run", file, "--dry-run").is_one_error("--answer-column caption")
    file.write_text(json.dumps({"images": [], "annotations": [{"bbox": [0, 0, 1, 1]}]}))
    assert cli("run", file, "--dry-run", "--answer-column", "caption").is_one_error("no caption")


@pytest.fixture
def colours(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    features = datasets.Features({"img": datasets.Image(), "label": datasets.ClassLabel(names=["red", "blue"])})
    rows = {"img": [embedded("blue"), embedded("red")], "label": [1, 0]}
    train = datasets.Dataset.from_dict(rows, features)
    both = datasets.DatasetDict(train=train, test=train.select([1, 0]))
    both.save_to_disk(tmp_path / "saved")
    for split, part in both.items():
        part.to_parquet(tmp_path / "clone" / "data" / f"{split}-00000-of-00001.parquet")
    real = datasets.load_dataset
    monkeypatch.setattr(datasets, "load_dataset", lambda name, *rest, **more: real(str(ON_HUB[name]), *rest, **more))
    monkeypatch.chdir(tmp_path)


ON_HUB = {"acme/colours": Path("clone")}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["saved", "clone", "acme/colours", "hf://datasets/acme/colours"])
def test_a_hub_data_set_in_each_form_gives_its_classes_names(colours, name):
    data = load_data(name, answer_column="label")
    assert ([item.answer for item in data.items], data.settings) == (["blue", "red"], {"choices": ["blue", "red"]})
    assert Image.open(data.items[0].images[0]).getpixel((0, 0)) == COLOURS["blue"]
    assert bool(data.passed_over) == Path(name).is_dir()
    assert load_data(name, answer_column="label", split="test").items[0].answer == "red"


@pytest.mark.parametrize("name", ["here/items", "gone/items.csv"])
def test_a_mistyped_path_is_not_sent_to_the_hub(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vse.io.load.hub_rows", lambda *_: pytest.fail("asked the hub"))
    (tmp_path / "here").mkdir()
    with pytest.raises(vse.InputError, match="no file or folder"):
        load_data(name, answer_column="label")


def test_each_of_an_images_captions_is_an_item(tmp_path):
    image = paint(tmp_path / "train" / "a.png")
    write_rows(tmp_path / "train" / "metadata.jsonl", [{"file_name": "a.png", "captions": ["A wall.", "A cat."]}])
    data = load_data(tmp_path, answer_column="captions")
    assert [(item.id, item.answer, item.images) for item in data.items] == [
        ("1-1", "A wall.", [str(image)]),
        ("1-2", "A cat.", [str(image)]),
    ]
    assert data.settings == {"claims": True}


def test_a_table_with_its_own_question_keeps_the_users_format(tmp_path):
    rows = [{"image": paint(tmp_path / "a.png").name, "label": colour} for colour in COLOURS]
    table = write_rows(tmp_path / "rows.jsonl", rows)
    assert load_data(table, answer_column="label").settings == {"choices": ["blue", "red"]}
    assert load_data(table, answer_column="label", question="Which colour?").settings == {}

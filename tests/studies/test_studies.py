import csv
import json
import math
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import vse
from tests.released import SAMPLES
from tests.support.fakes import TableModel, read_rows, write_rows
from tests.support.server import Response
from vse.studies import findings
from vse.studies.formats import Analysis
from vse.studies.workspace import Measures

SAMPLE = SAMPLES / "format-1" / "studies" / "wording"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "study"


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes most of a study's time here, and each figure has a test that does draw it."""
    monkeypatch.setattr(findings, "rendered", lambda draw: {})


def value(analysis, measure, field="value", **over):
    (row,) = (row for row in analysis.table if row["measure"] == measure and over.items() <= row.items())
    return row[field]


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def assert_written(analysis, out, *figures):
    assert analysis.figures == [f"{name}.{form}" for name in figures for form in ("png", "svg")]
    for name in figures:
        drawn = np.asarray(Image.open(out / f"{name}.png").convert("RGB"))
        assert np.ptp(drawn, axis=2).any(), "Empty axes are black and white; only data has colour."
        assert ElementTree.parse(out / f"{name}.svg").getroot().tag == "{http://www.w3.org/2000/svg}svg"
    assert Analysis.model_validate_json((out / f"{analysis.study}.json").read_bytes()) == analysis
    values = [float(row["value"]) if row["value"] else None for row in rows_of(out / f"{analysis.study}.csv")]
    assert values == [row["value"] for row in analysis.table]


def test_ablation_credits_the_perturbation(table, fragile, out):
    found = vse.analyze("ablation", table(20), out, model=fragile, distance="exact", views=3)
    # Clean samples always agree, so all items tie. Perturbed ones differ on just the items that are wrong.
    chance, perfect = 0.5, 1
    for method in ("se", "snne", "vse"):
        assert value(found, "auroc", method=method, views="clean") == chance
        assert value(found, "auroc", method=method, views="perturbed") == perfect
        assert value(found, "auroc, perturbed minus clean", method=method) == perfect - chance
    for rival in ("se", "snne"):
        assert value(found, "auroc, prototypes minus this", method=rival) == 0
    assert "+0.500 (+0.500 to +0.500)" in found.finding
    assert found.warnings == []
    assert_written(found, out, "ablation")


def test_wording_splits_the_distance_and_asks_the_judge_once(table, out, monkeypatch):
    judge = TableModel({("sofa", "couch"): (0.7, 0.3, 0)})
    monkeypatch.setattr("vse.models.pool.load_distance_model", lambda *_: judge)
    replies = iter(["sofa", "sofa", "couch", "bed"])
    for _ in range(2):
        found = vse.analyze("wording", table(1), out, model=lambda *_: next(replies), views=3)
    # Of the three pairs of samples, sofa and couch are 0.3 apart within one meaning, and each is 1 from bed.
    within, between = 0.3 / 3, (1 + 1) / 3
    assert found.items == [pytest.approx({"id": "q0", "meanings": 2, "within": within, "between": between})]
    assert value(found, "share within meanings") == pytest.approx(within / (within + between))
    assert len(judge.calls) == 1
    assert_written(found, out, "wording")


def test_purity_of_a_model_that_only_hears_the_wording(table, helper, out):
    def model(image, prompt, temperature):
        return f"${prompt.split()[1]}^$ <b>\x07"

    found = vse.analyze("purity", table(2), out, model=model, distance="exact", size=3, **helper)
    assert (value(found, "text purity"), value(found, "image purity")) == pytest.approx((1, 1 / 3))
    assert_written(found, out, "purity", "purity-occupancy")
    assert "$0.1^$ <b>" in ElementTree.parse(out / "purity-occupancy.svg").getroot().itertext()


def test_purity_of_a_model_that_mostly_sees_the_view(table, helper, out):
    def model(image, prompt, temperature):
        return str((image.getpixel((5, 5))[0] + ("0.1" in prompt) * image.getpixel((6, 6))[0]) % 3)

    found = vse.analyze("purity", table(12), out, model=model, distance="exact", size=4, **helper)
    assert value(found, "text minus image purity", "ci_high") < 0
    assert "Density of items" in (out / "purity.svg").read_text(encoding="utf-8")


def test_locality_with_an_embedder_of_known_angles(table, fragile, helper, out):
    def embedder(image, text):
        angle = math.pi / 2 * ("Wording" in text) + math.pi / 3 * (np.asarray(image)[1:].std() > 0)
        return [math.cos(angle), math.sin(angle)]

    data = table(3)
    data.with_name("2.png").unlink()
    found = vse.analyze("locality", data, out, model=fragile, embedder=embedder, **helper)
    assert [row["value"] for row in found.table] == pytest.approx([0.5, 1, 0.5])
    assert [(len(row["views"]), len(row["paraphrases"])) for row in found.items] == [(8, 8)] * 2
    assert (fragile.calls, list(found.failed)) == (0, ["q2"])
    assert_written(found, out, "locality")


@pytest.mark.parametrize("role", ["model", "embedder"])
def test_locality_with_a_checkpoint_s_hidden_state(role, table, fragile, checkpoint, helper, out, undrawn):
    models = {"model": fragile, role: checkpoint}
    found = vse.analyze("locality", table(1), out, size=2, sigma=0, **models, **helper)
    assert value(found, "shift by views") == 0
    assert value(found, "shift by paraphrases") > 0


def test_regions_finds_the_half_that_matters(table, fragile, out, tmp_path):
    data, options = table(6), {"model": fragile, "distance": "exact", "views": 3}
    vse.run(data, tmp_path / "run", method="vse", **options)
    (masks := tmp_path / "masks").mkdir()
    for number in range(6):
        Image.fromarray(np.tile(np.arange(32) < 16 * (number > 0), (32, 1))).save(masks / f"{number}.png")
    before = fragile.calls
    found = vse.analyze("regions", tmp_path / "run", out, model=fragile, regions=masks)
    assert [value(found, "auroc", noise=each) for each in ("inside", "outside", "whole")] == [1, 0.5, 1]
    assert value(found, "correlation with whole", noise="inside") == 1
    assert value(found, "share of the image inside") == 0.5
    assert fragile.calls - before == 5 * 2 * 3
    assert "no region" in found.warnings[0]
    assert_written(found, out, "regions")
    with pytest.raises(vse.InputError, match="--regions was"):
        vse.analyze("regions", tmp_path / "run", out, model=fragile, regions=tmp_path)


def test_sweep_samples_each_setting_once(table, fragile, out):
    options = {"temperatures": [0.2, 1], "view_counts": "2,3,5", "sigmas": "1,20", "distances": "exact"}
    found = vse.analyze("sweep", table(4), out, model=fragile, distance="exact", views=3, **options)
    # Two temperatures on two blocks of views; one more sigma; blur, affine, colour and four masks.
    assert fragile.calls == 4 * (1 + 3 * (2 * 2 + 1 + 7))
    assert [value(found, "auroc", method="vse", views=2, temperature=each) for each in (0.2, 1)] == [0.5, 1]
    assert value(found, "auroc minus that of the usual settings", strength=1) == -0.5
    assert [found.items[0][f"vse noise=20 T=1 M={count} exact"] for count in (2, 5)] == [0.5, 0.8]
    assert "feature-noise is left out" in found.warnings[0]
    assert_written(found, out, "sweep-views", "sweep-sigma", "sweep-perturbation", "sweep-distance")


def test_sweep_rescores_a_run_without_its_model(table, fragile, out, tmp_path, monkeypatch):
    vse.run(table(4), tmp_path / "run", model=fragile, method="vse", distance="exact")
    files = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    monkeypatch.setattr("vse.models.pool.load_distance_model", lambda *_: TableModel(default=(1, 0, 0)))
    options = {"vary": "views,distance", "temperatures": 1, "view_counts": "2,10", "distances": "cosine,exact"}
    found = vse.analyze("sweep", tmp_path / "run", out, **options)
    assert [value(found, "auroc", method="vse", views=10, distance=each) for each in ("cosine", "exact")] == [0.5, 1]
    assert {path: path.read_bytes() for path in (tmp_path / "run").iterdir()} == files
    with pytest.raises(vse.InputError, match="lacks evidence"):
        vse.analyze("ablation", tmp_path / "run", out)
    with pytest.raises(vse.InputError, match="--sigma was"):
        vse.analyze("wording", tmp_path / "run", tmp_path / "other", sigma=5)


def test_sweep_takes_feature_noise_from_a_local_model(table, checkpoint, out, undrawn):
    options = {"vary": "perturbation", "perturbations": "feature-noise", "views": 2, "max_tokens": 3}
    found = vse.analyze("sweep", table(1), out, model=checkpoint, distance="exact", **options)
    (item,) = vse.load_run(out / "run")
    kinds = {"noise 20", "feature-noise 0.02", "feature-noise 0.05", "feature-noise 0.1", None}
    assert {draws.perturbation for draws in item.evidence.values()} == kinds
    assert "no AUROC" in found.finding


def test_visual_entropy_measures_wrong_answers_once(table, checkpoint, out, tmp_path, monkeypatch):
    labels = write_rows(tmp_path / "labels.jsonl", [{"id": f"q{n}", "correct": n == 0} for n in range(6)])
    options = {"model": checkpoint, "distance": "exact", "views": 3, "max_tokens": 3, "labels": labels}
    found = vse.analyze("visual-entropy", data := table(6), out, **options)
    assert sorted(row["id"] for row in found.items) == ["q1", "q2", "q3", "q4", "q5"]
    lowest = min(found.items, key=lambda row: row["visual_entropy"])
    rise = lowest["se_perturbed"] - lowest["se_clean"]
    assert value(found, "rise", group="most confident", percent=20) == pytest.approx(rise)
    assert value(found, "rise", group="most confident", percent=10) is None
    assert "Too few items" in found.warnings[-1]
    assert_written(found, out, "visual-entropy", "visual-entropy-maps")
    monkeypatch.setattr("vse.models.pool.load_model", lambda *_: pytest.fail("the model was loaded again"))
    monkeypatch.setattr(findings, "rendered", lambda draw: {})
    assert vse.analyze("visual-entropy", data, out, **options).table == found.table


def test_an_interrupted_study_resumes_and_another_shares_its_evidence(table, out, undrawn):
    def model(image, prompt, temperature):
        calls.append(prompt)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return "cat"

    calls, data, options = [], table(3), {"model": model, "distance": "exact", "views": 2}
    with pytest.raises(KeyboardInterrupt):
        vse.analyze("ablation", data, out, **options)
    assert len(vse.analyze("ablation", data, out, **options).items) == 3
    assert "No two samples differ" in vse.analyze("wording", data, out, **options).finding
    assert len(calls) == 3 * 5 + 1


def test_failed_requests_are_no_score_and_can_be_retried(table, server, cli, out, undrawn):
    server.respond = lambda body: Response(500, {}) if body["temperature"] and "Pet 0" in str(body) else "cat"
    command = ["analyze", "ablation", table(3), "--out", out, "--views", 2, "--retries", 0, "--json", *server.flags]
    printed = cli(*command)
    assert printed.status == 3
    assert (list(printed.rows[0]["failed"]), [row["id"] for row in printed.rows[0]["items"]]) == (["q0"], ["q1", "q2"])
    server.respond = lambda body: "cat"
    printed = cli(*command, "--retry-failed")
    assert (printed.status, len(printed.rows[0]["items"])) == (0, 3)


@pytest.mark.parametrize("study", ["wording", "purity", "regions", "ablation", "sweep"])
def test_a_study_with_no_usable_item_still_writes_its_table(study, table, helper, out):
    options = {"vary": "sigma"} if study == "sweep" else {}
    found = vse.analyze(study, table(1), out, model=lambda *_: "", distance="exact", **helper, **options)
    assert (found.items, list(found.failed)) == ([], ["q0"])
    assert {row["value"] for row in rows_of(out / f"{study}.csv")} == {""}


def test_the_command_ends_with_one_sentence_and_keeps_text_as_text(table, server, cli, out, undrawn):
    data = table(1)
    write_rows(data, [read_rows(data)[0] | {"id": "=1+1"}])
    printed = cli("analyze", "wording", data, "--out", out, *server.flags)
    assert printed.out == json.loads((out / "wording.json").read_text(encoding="utf-8"))["finding"] + "\n"
    assert "Too few items" in printed.err
    assert rows_of(out / "wording-items.csv")[0]["id"] == "'=1+1"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["visual-entropy"], "inside of a local model"),
        (["locality"], "--embedder"),
        (["sweep", "--vary", "perturbation", "--perturbations", "feature-noise"], "inside of a local model"),
        (["entropy"], "Unknown study"),
        (["ablation", "--size", 3], "goes with purity and locality"),
        (["ablation", "--grading", "vq"], "Unknown grading"),
        (["purity", "--size", 1], "--size"),
        (["sweep", "--vary", "colour"], "--vary"),
        (["sweep", "--sigmas", "20,lots"], "--sigmas"),
        (["sweep", "--perturbations", "blur=3"], "take a strength"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(arguments, words, table, server, cli, out):
    assert cli("analyze", arguments[0], table(1), "--out", out, *arguments[1:], *server.flags).is_one_error(words)
    assert (server.bodies, out.exists()) == ([], False)


def test_the_user_s_own_folder_is_not_written_to(table, fragile, tmp_path):
    with pytest.raises(vse.InputError, match="holds other files"):
        vse.analyze("wording", table(1), tmp_path, model=fragile)


def test_files_of_format_1_are_still_read_and_written(out, undrawn, monkeypatch):
    shutil.copytree(SAMPLE, out)
    monkeypatch.setattr(
        "vse.models.pool.load_distance_model", lambda *_: pytest.fail("the stored distances were not used")
    )
    found = vse.analyze("wording", SAMPLE / "run", out)
    stored = Analysis.model_validate_json((SAMPLE / "wording.json").read_bytes())
    assert (found.table, found.items) == (stored.table, stored.items)
    for name in ("wording.csv", "wording-items.csv"):
        assert rows_of(out / name) == rows_of(SAMPLE / name)


def test_a_damaged_measure_is_missing_and_a_newer_one_is_refused(tmp_path):
    measures = Measures(tmp_path)
    measures.put(("lens", 1), [0.5])
    (path,) = tmp_path.iterdir()
    assert measures.get(("lens", 1)) == [0.5]
    path.write_text('{"format_version":1,"val')
    assert measures.get(("lens", 1)) is None
    path.write_text('{"format_version":2,"value":1}')
    with pytest.raises(vse.InputError, match="format version 2"):
        measures.get(("lens", 1))

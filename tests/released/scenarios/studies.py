"""The studies that a hosted model allows."""

import csv

import vse
from tests.released.harness import sent

STORED_STUDY = "analyze ablation animals.csv --out study MODEL --views 3 --limit 4"


def ablation(sandbox):
    """The study that is kept as a sample. In a folder that already holds it, this resumes."""
    outcome = sandbox.run(f"{STORED_STUDY} --json")
    with (sandbox.folder / "study/ablation.csv").open(newline="") as file:
        columns = next(csv.reader(file))
    files = sorted(path.name for path in (sandbox.folder / "study").iterdir())
    found = outcome.as_json() | {"columns_include": columns, "files_include": files}
    return {"found": found, "requests": sent.in_brief(sandbox.take_requests())}


def other_studies(sandbox):
    data = sandbox.options | {"views": 3, "limit": 4}
    studies = {
        "wording": (sandbox.unpack("runs/short-text"), {}),
        "purity": ("animals.csv", data | sandbox.helper_options | {"size": 2}),
        "regions": ("animals.csv", data | {"regions": "mask.ppm"}),
        "sweep": ("animals.csv", data | {"vary": "sigma", "sigmas": "20,50"}),
    }
    observed = {}
    for study, (source, options) in studies.items():
        found = vse.analyze(study, source, study, **options)
        observed[study] = {key: getattr(found, key) for key in ("finding", "warnings", "table", "items", "failed")}
        observed[study]["requests"] = sent.in_brief(sandbox.take_requests())
    return observed


SCENARIOS = (ablation, other_studies)

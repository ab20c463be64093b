"""Write the samples and the recordings with the release's own code. README.md has the command."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import vse
from tests.released.harness.recordings import RECORDINGS, observe, steady, write_recording
from tests.released.harness.sandbox import NEUTRAL_FOLDER, SAMPLES, copy_replacing, sandbox_in
from tests.released.scenarios import SCENARIOS, runs, studies

RELEASE = "6d9e430"
POLICY_AND_LABELS = {
    "short-text": ("policies/answers.json", "animal-labels.csv"),
    "schema": ("policies/fields.json", "field-labels.csv"),
}


def main():
    check_that_the_release_is_imported()
    for folder in (SAMPLES, RECORDINGS):
        shutil.rmtree(folder, ignore_errors=True)
    with TemporaryDirectory() as folder, sandbox_in(folder) as sandbox:
        record_runs(sandbox)
        sandbox.run(studies.STORED_STUDY)
        keep_as_sample(sandbox, "study")
    for name, scenario in SCENARIOS.items():
        with TemporaryDirectory() as folder:
            write_recording(name, observe(scenario, folder))


def check_that_the_release_is_imported():
    """A recording of later code would pin its mistakes."""
    package = Path(vse.__file__).parent
    if subprocess.run(["git", "-C", package, "diff", "--quiet", RELEASE, "--", "."]).returncode != 0:
        sys.exit(f"{package} is not release {RELEASE}. Put the src folder of a checkout of it in PYTHONPATH.")


def record_runs(sandbox):
    for name in runs.RUNS:
        made = runs.make(sandbox, name)
        keep_as_sample(sandbox, f"runs/{name}")
        if name in POLICY_AND_LABELS:
            policy, labels = POLICY_AND_LABELS[name]
            fitted = sandbox.run(f"calibrate runs/{name} {runs.GUARANTEE} --labels {labels} --out {policy}")
            assert fitted.status == 0, fitted.err
            keep_as_sample(sandbox, policy)
        write_recording(f"runs/{name}", steady({"made": made, "read": runs.read(sandbox, name)}, sandbox.folder))


def keep_as_sample(sandbox, name):
    copy_replacing(sandbox.folder / name, SAMPLES / name, str(sandbox.folder), NEUTRAL_FOLDER)


if __name__ == "__main__":
    main()

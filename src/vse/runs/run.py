"""A run as Python programs see it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from vse.evaluation.audit import Audit
from vse.evaluation.audit_plans import AuditRequest
from vse.evaluation.changes import RunChanges, compare_runs
from vse.evaluation.comparison import Evaluation
from vse.evaluation.corrected import corrected_rows
from vse.evaluation.importing import import_labels, read_label_file
from vse.evaluation.of_run import evaluate_run
from vse.evaluation.rows import item_rows
from vse.io.corrected_export import without_values
from vse.io.exports import check_not_own
from vse.policy.policy import Policy, PolicySource
from vse.records.certificates import AuditBy, Certificate
from vse.records.errors import InputError, needing_extra
from vse.records.evidence import Draws, Item
from vse.records.labels import Label, Mark
from vse.records.results import Assessment
from vse.store.contents import RunContents
from vse.store.formats import ItemRecord
from vse.system.own_outputs import replacing_own


class RunItem(Item):
    """An item of a run, with all that was gathered about it."""

    result: Assessment | None
    error: str | None
    percentile: float | None
    """From 0 to 1: the share of the run's items with a lower uncertainty, equal ones counted as half."""
    evidence: dict[str, Draws]
    """By the probe's name."""


class Run:
    """A run folder as it was when it was opened. Iterate over it for its finished and failed items, in order."""

    def __init__(self, path: str | os.PathLike[str], policy: PolicySource | None = None) -> None:
        self._contents = RunContents(path, policy)

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._contents.manifest.settings)

    @property
    def warnings(self) -> list[str]:
        return self._contents.warnings

    def __len__(self) -> int:
        return len(self._contents.items)

    def __iter__(self) -> Iterator[RunItem]:
        ranks = self._contents.percentiles()
        for item in self._contents.items:
            record = self._contents.index[item.id].read(ItemRecord)
            yield RunItem(
                **item.model_dump(exclude={"format_version"}),
                result=self._contents.decided(record),
                error=record.error,
                percentile=ranks.get(item.id),
                evidence=record.evidence,
            )

    def rows(self, *, sample: int | None = None, **grading: Any) -> Iterator[dict[str, Any]]:
        """The rows of `vse export`, ready for `pandas.DataFrame`.

        Args:
            sample: Only so many answered items, drawn at random to be labelled. A larger sample holds the smaller.
            **grading: The grading options of `evaluate`.
        """
        return item_rows(self._contents, sample, grading)

    def corrected(self) -> Iterator[dict[str, Any]]:
        """The rows of `vse export --corrected`."""
        return map(without_values, corrected_rows(self._contents))

    @property
    def labels(self) -> list[Label]:
        """Those that stand, for the values that the run has now."""
        run = self._contents
        by_item = (run.labels.of(run.labellable(item)) for item in run.labels.items if item in run.results)
        return [label for own in by_item for name, label in own.items() if name == label.unit]

    def label(self, item: str, unit: str, mark: Mark, correction: JsonValue = None, *, by: str | None = None) -> Label:
        """Store a label, as `vse review` does.

        Args:
            item: The item's id.
            unit: A unit's name, `$` for the whole answer, `items[2]` for a row, or `items[+]` for a new one.
            mark: right, wrong, corrected, added, removed or skipped.
            correction: The right value, or the new row. A text is read as the schema asks.
            by: Who says so. By default your user name.
        """
        if item not in self._contents.results:
            raise InputError(f"The run has no answered item {item!r}.")
        return self._contents.labels.add(self._contents.labellable(item), unit, mark, correction, by=by)

    def import_labels(self, path: str | os.PathLike[str], *, by: str | None = None) -> list[Label]:
        """Import a file of labels or another run's, as `vse import` does. Returns those that were new."""
        return import_labels(self._contents, read_label_file(self._contents, Path(path), by).labels)

    def audit(
        self,
        max_error: float | None = None,
        *,
        by: AuditBy | None = None,
        confidence: float | None = None,
        max_labels: int | None = None,
        labels: str | os.PathLike[str] | None = None,
        seed: int | None = None,
        method: str | None = None,
        new_items: bool = False,
        ignore_policy: bool = False,
    ) -> Certificate:
        """Certify this batch, as `vse audit` does, as far as the labels in the run or in a file go.

        If the certificate's `ending` is "waiting", give the units in its `wanted` a `label`, and call this again.

        Args:
            max_error: The most that may be wrong, as a share of what is accepted. By default the run's policy's.
            by: "unit", the default, or "item" for whole documents.
            confidence: The probability with which the promise holds. By default 0.9.
            max_labels: The most units or items to label. By default it stops once they cost more than they save.
            labels: A file in which to look up the draws. One that it lacks counts as wrong.
            seed: Fixes the random order.
            method: The score to rank by. By default the run's own.
            new_items: Audit the items that came after the earlier audits.
            ignore_policy: Find a threshold, in place of testing the run's policy.
        """
        request = AuditRequest(max_error, confidence, by, seed, max_labels, method, new_items, ignore_policy)
        audit = Audit(self._contents, request)
        if labels is not None:
            audit.look_up(labels)
        certificate = audit.certificate()
        self._contents.read_audits_again()
        return certificate

    def calibrate(
        self,
        max_error: float,
        *,
        out: str | os.PathLike[str] | None = None,
        force: bool = False,
        confidence: float = 0.9,
        method: str | None = None,
        score_column: str | Sequence[str] | None = None,
        **grading: Any,
    ) -> Policy:
        """Fit a policy, as `vse calibrate` does.

        Args:
            max_error: The most that may be wrong, as a share of the accepted answers.
            out: A file to write the policy to.
            force: Replace that file even if it was edited, or is no policy of ours.
            confidence: The probability with which the guarantee holds.
            method: The score to use. By default the run's own, or a combination where labels are many.
            score_column: One or more of your columns with scores of your own, which may join the combination.
            **grading: The grading options of `evaluate`.

        Raises:
            InputError: There are no labels, or they are not a random sample.
            VseError: No threshold is valid. The message says what would do.
        """
        with needing_extra("analysis"):
            from vse.evaluation.calibration import calibrate_run

        if out is not None:
            check_not_own(self._contents.folder, Path(out))
        policy = calibrate_run(self._contents.with_score_columns(score_column), max_error, confidence, method, grading)
        if out is not None:
            with replacing_own(Path(out).expanduser(), "policy", lambda: force) as file:
                file.write(policy.model_dump_json(indent=1).encode() + b"\n")
        return policy

    def evaluate(
        self,
        *,
        by: str | None = None,
        baseline: str | None = None,
        seed: int = 0,
        score_column: str | Sequence[str] | None = None,
        **grading: Any,
    ) -> Evaluation:
        """Compare the methods, as `vse eval` does.

        Args:
            by: One of the user's columns, to break the comparison down by.
            baseline: The method that the others' differences are taken from. By default vse, or else the run's own.
            seed: Fixes the bootstrap.
            score_column: One or more of your columns with scores of your own, higher for less trustworthy.
            **grading: `grading`, `cutoff`, `labels`, and for a judge `helper_model` and `helper_base_url`.
        """
        return evaluate_run(self._contents.with_score_columns(score_column), by, baseline, seed, grading)

    def against(self, old: "Run | str | os.PathLike[str]", **grading: Any) -> RunChanges:
        """What changed since an earlier run on the same items, as `vse eval NEW --against OLD --json` prints it."""
        earlier = old._contents.folder.path if isinstance(old, Run) else old
        return compare_runs(self._contents.folder.path, earlier, **grading)

    @property
    def methods(self) -> list[str]:
        return self._contents.methods


def load_run(path: str | os.PathLike[str], *, policy: PolicySource | None = None) -> Run:
    """Open a run folder, finished or not. A policy, by default the one it was run under, decides on its answers."""
    return Run(path, policy)

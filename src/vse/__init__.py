"""Tells you when a vision-language model's answer about an image should not be trusted."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vse.analysis.launch import analyze
    from vse.decision.policy import Policy
    from vse.errors import InputError, ModelError, NoAnswerError, VseError
    from vse.estimators.base import estimator
    from vse.estimators.evidence import Evidence
    from vse.pipeline.assessor import Assessor, ask, score
    from vse.probes.base import Subject, probe
    from vse.records import Assessment
    from vse.runs.launch import run
    from vse.runs.reader import Run, load_run

__all__ = [
    "Assessment",
    "Assessor",
    "Evidence",
    "InputError",
    "ModelError",
    "NoAnswerError",
    "Policy",
    "Run",
    "Subject",
    "VseError",
    "analyze",
    "ask",
    "estimator",
    "load_run",
    "probe",
    "run",
    "score",
]

# Imported on first use, so that `vse --help` does not wait for them.
_HOMES = {
    "Assessment": "vse.records",
    "Assessor": "vse.pipeline.assessor",
    "Evidence": "vse.estimators.evidence",
    "InputError": "vse.errors",
    "ModelError": "vse.errors",
    "NoAnswerError": "vse.errors",
    "Policy": "vse.decision.policy",
    "Run": "vse.runs.reader",
    "Subject": "vse.probes.base",
    "VseError": "vse.errors",
    "analyze": "vse.analysis.launch",
    "ask": "vse.pipeline.assessor",
    "estimator": "vse.estimators.base",
    "load_run": "vse.runs.reader",
    "probe": "vse.probes.base",
    "run": "vse.runs.launch",
    "score": "vse.pipeline.assessor",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'vse' has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__

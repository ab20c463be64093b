"""Tells you when a vision-language model's answer about an image should not be trusted."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vse.analysis.launch import analyze
    from vse.core.errors import InputError, ModelError, NoAnswerError, VseError
    from vse.core.records import Assessment
    from vse.methods.base.estimators import estimator
    from vse.methods.base.evidence import Evidence
    from vse.methods.base.probes import probe
    from vse.methods.base.subject import Subject
    from vse.pipeline.assessor import Assessor, ask, check, score
    from vse.policy.policy import Policy
    from vse.runs.launch import run
    from vse.runs.run import Run, load_run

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
    "check",
    "estimator",
    "load_run",
    "probe",
    "run",
    "score",
]

# Imported on first use, so that `vse --help` does not wait for them.
_HOMES = {
    "Assessment": "vse.core.records",
    "Assessor": "vse.pipeline.assessor",
    "Evidence": "vse.methods.base.evidence",
    "InputError": "vse.core.errors",
    "ModelError": "vse.core.errors",
    "NoAnswerError": "vse.core.errors",
    "Policy": "vse.policy.policy",
    "Run": "vse.runs.run",
    "Subject": "vse.methods.base.subject",
    "VseError": "vse.core.errors",
    "analyze": "vse.analysis.launch",
    "ask": "vse.pipeline.assessor",
    "check": "vse.pipeline.assessor",
    "estimator": "vse.methods.base.estimators",
    "load_run": "vse.runs.run",
    "probe": "vse.methods.base.probes",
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

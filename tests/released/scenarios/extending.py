"""Methods of the user's own, and the settings as they see them."""

from pathlib import Path

import vse
from tests.released.harness import sent
from tests.released.harness.inputs import QUESTION
from tests.released.harness.recordings import in_own_process
from tests.released.scenarios.asking import FORMATS

PLUGIN = Path(__file__).with_name("plugin.py")
METHODS = "--method hinted-doubt --methods hinted-doubt:power=2,masked-spread,second-thoughts,faulty"
# Every keyword setting of the release but the model, its address and the distance, each off its default.
OTHER_VALUES = {
    "revision": "v2",
    "views": 3,
    "adaptive": True,
    "perturbation": "blur",
    "sigma": 5,
    "mask_ratio": 0.5,
    "feature_noise": 0.1,
    "regions": "mask.ppm",
    "temperature": 0.5,
    "max_tokens": 8,
    "max_side": 64,
    "instruction": "Be brief.",
    "choices": ["cat", "dog"],
    "schema": None,
    "seed": 3,
    "helper_model": "mock-helper",
    "extra_body": {"top_k": 5},
    "method": "reads-settings",
    "methods": ["kle"],
    "distance_model": "other",
    "multilingual": True,
    "nli_template": "It is {answer}.",
    "nli_rule": "max",
    "linkage": "complete",
    "cut": 0.25,
    "server": "vllm",
    "helper_base_url": None,
    "concurrency": 2,
    "timeout": 30,
    "retries": 1,
    "device": "cpu",
    "dtype": "float32",
    "plain_encoder": True,
    "batch_size": 2,
    "trust_remote_code": False,
}


@in_own_process
def plugins(sandbox):
    return {"methods": _plugin_methods(sandbox), "settings": _settings_in_a_probe(sandbox)}


def _plugin_methods(sandbox):
    """Only requests and scores: the release shows no meanings for a plug-in's samples, and that is no promise."""
    flags = f"--plugin '{PLUGIN}' --views 2"
    observed = {}
    for name, (question, settings) in FORMATS.items():
        form = " ".join(f"--{setting} {value}" for setting, value in settings.items())
        (result,) = sandbox.run(f"ask 3.ppm '{question}' MODEL HELPER {flags} {METHODS} {form} --json").rows
        observed[name] = {
            **{key: result[key] for key in ("answer", "method", "uncertainty", "scores", "usage")},
            "field scores": {path: field["scores"] for path, field in (result["fields"] or {}).items()},
            "requests": sent.in_full(sandbox.take_requests()),
        }
    observed["dry run"] = sandbox.run(f"run animals.csv MODEL HELPER {flags} {METHODS} --limit 3 --dry-run").as_text()
    (listed,) = sandbox.run(f"methods {flags} --json").rows
    costs = ("model_calls", "helper_calls", "parameters", "range", "summary")
    own = [each for each in listed if each["name"].startswith(("hinted", "masked", "second"))]
    observed["listed"] = {each["name"]: {key: each[key] for key in costs} for each in own}
    return observed


def _settings_in_a_probe(sandbox):
    seen = {}

    @vse.probe("settings-reader", calls=1)
    def read_settings(subject):
        seen.update({name: getattr(subject.settings, name) for name in (*sandbox.options, *OTHER_VALUES)})
        return [subject.request()]

    @vse.estimator("reads-settings", needs=["settings-reader"])
    def reads_settings(evidence):
        return 0

    def settings_under(**given):
        vse.ask("0.ppm", QUESTION, **sandbox.options | {"method": "reads-settings"} | given)
        return dict(seen)

    return {
        "defaults": settings_under(),
        "given": settings_under(**OTHER_VALUES),
        "paper preset": settings_under(preset="paper"),
        "with a schema": settings_under(schema="receipt.json")["max_tokens"],
    }


SCENARIOS = (plugins,)

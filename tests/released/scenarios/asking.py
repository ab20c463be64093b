"""One question at a time, from Python and from the command line."""

import vse
from tests.released.harness import sent
from tests.released.harness.inputs import QUESTION, RECEIPT_QUESTION

FORMATS = {
    "short text": (QUESTION, {}),
    "choices": (QUESTION, {"choices": "cat,dog,bird"}),
    "schema": (RECEIPT_QUESTION, {"schema": "receipt.json"}),
}
# What `all` meant in the release. Named one by one, they must send exactly the same requests for good.
RELEASED_METHODS = (
    "vse,vse:views=clean,avg-entropy,avg-prob,cocoa,consistency,kle,kle:views=perturbed,max-entropy,max-prob,se,"
    "se:views=perturbed,se:weighted=true,selfcheck-nli,selfcheck-prompt,semantic-density,sequence-prob,snne,"
    "snne:views=perturbed,vase,verbalized,vl-uncertainty,vse-plus"
)
SERVER_KINDS = ("openai", "gemini", "anthropic", "vllm", "sglang", "llama.cpp", "ollama", "transformers", "generic")


def ask(sandbox, picture, question, describe=sent.in_full, **settings):
    try:
        outcome = {"result": vse.ask(picture, question, **sandbox.options | settings)}
    except vse.VseError as error:
        outcome = {"error": type(error).__name__, "message": str(error)}
    return outcome | {"requests": describe(sandbox.take_requests())}


def only(result, *keys):
    return {key: result.model_dump()[key] for key in keys}


def default_method(sandbox):
    observed = {}
    for name, (question, settings) in FORMATS.items():
        flags = " ".join(f"--{setting} {value}" for setting, value in settings.items())
        command = f"ask 3.ppm '{question}' MODEL {flags}"
        observed[name] = ask(sandbox, "3.ppm", question, **settings)
        observed[name]["printed"] = sandbox.run(f"{command} --methods se,max-prob").as_text()
        observed[name]["printed as JSON"] = sandbox.run(f"{command} --views 3 --method vse-plus --json").as_json()
        sandbox.take_requests()
    return observed


def every_method(sandbox):
    observed = {}
    for name, (question, settings) in FORMATS.items():
        settings = settings | sandbox.helper_options | {"views": 4, "methods": RELEASED_METHODS}
        observed[name] = ask(sandbox, "2.ppm", question, **settings)
    return observed


def methods_all(sandbox):
    """`all` may grow, and with it the usage, the views, the requests and the methods that a warning names."""
    observed = {}
    for has_probabilities in (True, False):
        sandbox.model.gives_token_probabilities = has_probabilities
        for name, (question, settings) in FORMATS.items():
            result = vse.ask(
                "3.ppm", question, views=3, methods="all", **settings, **sandbox.options, **sandbox.helper_options
            )
            observed[f"{name}, {'with' if has_probabilities else 'without'} token probabilities"] = {
                **only(result, "answer", "method", "uncertainty", "answer_support", "scores", "samples"),
                "field scores": {path: field.scores for path, field in (result.fields or {}).items()},
                "warnings_include": sorted({warning.code for warning in result.warnings}),
                "requests_include": sorted(map(sent.fingerprint, sandbox.take_requests())),
            }
    return observed


def main_methods(sandbox):
    """The main method decides which samples are shown as meanings."""
    observed = {}
    for method in ("se", "vse-plus", "consistency", "vl-uncertainty", "vase", "verbalized", "snne:tau=0.5", "max-prob"):
        settings = sandbox.helper_options | {"method": method, "views": 3}
        observed[method] = ask(sandbox, "3.ppm", QUESTION, sent.in_brief, **settings)
    return observed


def adaptive(sandbox):
    observed = {name: ask(sandbox, f"{name}.ppm", QUESTION, adaptive=True) for name in ("0", "3")}
    for name in ("choices", "schema"):
        question, settings = FORMATS[name]
        observed[name] = ask(sandbox, "1.ppm", question, sent.in_brief, adaptive=True, views=5, **settings)
    observed["printed"] = sandbox.run(f"ask 2.ppm '{QUESTION}' MODEL --adaptive --views 6").as_text()
    return observed


def sampling_settings(sandbox):
    changes = {
        **{kind: {"perturbation": kind} for kind in ("blur", "affine", "colour")},
        **{kind: {"perturbation": kind, "regions": "mask.ppm"} for kind in ("noise-inside", "noise-outside")},
        "mask": {"perturbation": "mask", "mask_ratio": 0.4},
        "numbers": {"sigma": 50, "seed": 7, "temperature": 0.5, "max_tokens": 9},
        "own instruction": {"instruction": "Be brief."},
        "no instruction": {"instruction": ""},
        "choices and own instruction": {"choices": ["cat", "dog"], "instruction": "Be brief."},
        "extra body": {"extra_body": {"reasoning_effort": "none", "seed": None}},
    }
    observed = {name: ask(sandbox, "0.ppm", QUESTION, views=2, **each)["requests"] for name, each in changes.items()}
    observed["max side"] = ask(sandbox, "wide.ppm", QUESTION, views=2, max_side=100)["requests"]
    for kind in SERVER_KINDS:
        asked = ask(sandbox, "wide.ppm", QUESTION, views=2, server=kind)
        observed[kind] = {"requests": asked["requests"], **only(asked["result"], "warnings")}
    return observed


def model_function(sandbox):
    calls = []

    def model(image, prompt, temperature):
        calls.append(f"{sent.describe_image(image)} temperature={temperature:g} {prompt}")
        animal = "cat" if temperature == 0 else ("cat", "dog", "Cat.")[sum(image.tobytes()) % 3]
        if "How confident" in prompt:
            return "70"
        return f'{{"shop": "{animal}", "total": 1, "goods": []}}' if RECEIPT_QUESTION in prompt else animal

    observed = {}
    for name, (question, settings) in FORMATS.items():
        methods = "verbalized,avg-prob"
        result = vse.ask("1.ppm", question, model=model, distance="exact", views=4, methods=methods, **settings)
        observed[name] = {"result": result, "calls": sorted(calls)}
        calls.clear()
    unavailable = {"token probabilities": {"method": "avg-prob"}, "feature noise": {"perturbation": "feature-noise"}}
    for name, settings in unavailable.items():
        observed[name] = ask(sandbox, "1.ppm", QUESTION, model=model, base_url=None, **settings) | {"calls": len(calls)}
    return observed


def many_questions(sandbox):
    questions = [("3.ppm", QUESTION), ("absent.ppm", QUESTION), ("1.ppm", " "), ("2.ppm", "And this?")]
    outcomes = vse.Assessor(views=3, **sandbox.options).ask_many(questions)
    return {
        "outcomes": [f"{type(each).__name__}: {each}" if isinstance(each, vse.VseError) else each for each in outcomes],
        "requests": sent.in_full(sandbox.take_requests()),
    }


SCENARIOS = (
    default_method,
    every_method,
    methods_all,
    main_methods,
    adaptive,
    sampling_settings,
    model_function,
    many_questions,
)

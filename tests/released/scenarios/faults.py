"""Replies that are no answer, and the warnings and errors that they lead to."""

from tests.released.harness import sent
from tests.released.harness.inputs import QUESTION, REFUSED_QUESTION
from tests.released.scenarios.asking import FORMATS, ask, only
from tests.support.server import Response, completion

BAD_REPLIES = {
    "empty": completion(""),
    "truncated": completion("a cat on a", finish_reason="length"),
    "unfinished": completion("<think>Hm", finish_reason="length"),
    "refused": completion(None, refusal="I will not."),
    "server error": Response(500, {"error": {"message": "Out of memory."}}),
    "no completion": Response(200, {"choices": []}),
}
OFF_FORMAT = {
    "choices": {"no choice": completion("a zebra"), "truncated": completion("cat", finish_reason="length")},
    "schema": {
        "breach": completion('{"shop": "Oak", "total": "ten", "goods": []}'),
        "truncated": completion('{"shop": "Oak", "to', finish_reason="length"),
    },
}
SPOILED = {
    "some samples": lambda body: body["temperature"] > 0 and body["seed"] % 3 == 0,
    "all samples": lambda body: body["temperature"] > 0,
    "the answer": lambda body: body["temperature"] == 0,
}


def bad_replies(sandbox):
    observed = {}
    for form, replies in {"short text": BAD_REPLIES, **OFF_FORMAT}.items():
        question, settings = FORMATS[form]
        for name, reply in replies.items():
            for part, is_spoiled in SPOILED.items():
                sandbox.server.respond = _spoiling(sandbox.model, is_spoiled, reply)
                asked = ask(sandbox, "0.ppm", question, sent.in_brief, views=6, retries=0, **settings)
                if result := asked.pop("result", None):
                    asked |= only(result, "answer", "uncertainty", "answer_support", "samples_valid", "warnings")
                    asked |= only(result, "probabilities", "usage")
                observed[f"{form}: {name} for {part}"] = asked
    return observed


def refused_fields(sandbox):
    """A server that turns down part of a request is asked again without that part."""
    observed = {}
    for field, settings in {"logprobs": {}, "response_format": {"choices": "cat,dog"}}.items():
        refusal = Response(400, {"error": {"message": f"Unsupported parameter: '{field}'."}})
        sandbox.server.respond = _spoiling(sandbox.model, lambda body, field=field: field in body, refusal)
        # A name of its own, so that what is learnt about this model is not applied to the next.
        settings |= {"model": f"without-{field}", "views": 2, "concurrency": 1, "methods": "avg-prob"}
        observed[field] = ask(sandbox, "0.ppm", QUESTION, **settings)
    return observed


def exit_statuses(sandbox):
    commands = {
        "no answer": f"ask 0.ppm '{REFUSED_QUESTION}' MODEL --views 2",
        "no picture": f"ask absent.ppm '{QUESTION}' MODEL",
        "bad setting": f"ask 0.ppm '{QUESTION}' MODEL --views 1",
        "choices and schema": f"ask 0.ppm '{QUESTION}' MODEL --choices cat,dog --schema receipt.json",
        "no run": "export absent",
    }
    observed = {name: sandbox.run(command).as_text() for name, command in commands.items()}
    sandbox.server.respond = _spoiling(sandbox.model, SPOILED["all samples"], BAD_REPLIES["refused"])
    observed["no score"] = sandbox.run(f"ask 0.ppm '{QUESTION}' MODEL --views 2").as_text()
    sandbox.server.respond = lambda _: Response(401, {"error": {"message": "Wrong key."}})
    observed["wrong key"] = sandbox.run(f"ask 0.ppm '{QUESTION}' MODEL --views 2 --concurrency 1").as_text()
    return observed


def _spoiling(model, is_spoiled, reply):
    return lambda body: reply if is_spoiled(body) else model(body)


SCENARIOS = (bad_replies, refused_fields, exit_statuses)

"""A stand-in for the vision model and the helper. Its reply depends on the words, the pixels and the seed alone."""

import json
import math
import re

from tests.released.harness import inputs, sent
from tests.support.server import completion

# By the picture's number, modulo 4. The model is also wrong about the last kind, so that doubt predicts errors.
CHANCE_OF_STRAYING = (0, 0.2, 0.35, 0.8)
REWORDINGS = ("Tell me: ", "Look closely. ", "I wonder: ")


class ScriptedModel:
    def __init__(self):
        self.gives_token_probabilities = True
        self.refuses = inputs.REFUSED_QUESTION

    def __call__(self, body):
        prompt = sent.chat_in(body)[-1]
        if self.refuses and self.refuses in prompt:
            return completion(None, refusal="I cannot name people.")
        dice = Dice(sent.fingerprint(body))
        images = sent.images_in(body)
        text = _look(body, prompt, inputs.picture_number(images[0].width), dice) if images else _help(prompt, dice)
        return completion(text, logprobs=_tokens(text, dice) if self.gives_token_probabilities else None)


class Dice:
    """Random draws that no version of Python or NumPy can change."""

    def __init__(self, seed):
        self._state = seed

    def share(self):
        self._state = sent.digest(self._state)
        return int(self._state, 16) / 16**8

    def pick(self, options):
        return options[int(self.share() * len(options))]


def _look(body, prompt, number, dice):
    if "How confident" in prompt:
        return dice.pick(("95", "80%", "About 40."))
    may_stray = body.get("temperature") != 0 or any(words in prompt for words in REWORDINGS)
    is_wrong = number % 4 == 3

    def vary(usual, rivals):
        return dice.pick(rivals) if may_stray and dice.share() < CHANCE_OF_STRAYING[number % 4] else usual

    form = sent.as_released(body).get("response_format")
    if choices := _choices_in(form):
        truth = inputs.true_animal(number)
        place = choices.index(truth) if truth in choices else 1
        return json.dumps({"answer": vary(choices[place - is_wrong], choices)})
    if form:
        truth = inputs.true_receipt(number)
        receipt = {
            "shop": vary(truth["shop"], (truth["shop"].upper(), "Fir")),
            "total": vary(truth["total"] + 60 * is_wrong, (1, 2, 3, 4)),
            "goods": vary(truth["goods"], (["tea"], ["tea", "jam"])),
        }
        return json.dumps(receipt)
    animal = vary(inputs.true_animal(number + is_wrong), ("fox", "red fox", "hare", "cat"))
    return dice.pick((animal, animal, f"{animal.title()}.")) if may_stray else animal


def _choices_in(form):
    properties = (form or {}).get("json_schema", {}).get("schema", {}).get("properties", {})
    return properties.get("answer", {}).get("enum")


def _help(prompt, dice):
    if "Reword: " in prompt:
        return dice.pick(REWORDINGS) + prompt.partition("Reword: ")[2]
    if judged := re.search(r"Correct answer: (.*)\nProposed answer: (.*)", prompt):
        # More lenient than a match, so that a result shows which of the two graded it.
        return "Yes." if judged[2] in (judged[1], "dog") else "No."
    return dice.pick(("Yes", "No", "Perhaps"))


def _tokens(text, dice):
    tokens = []
    for token in re.findall(r"\w+|\W+", text):
        logprob = dice.pick((-0.05, -0.25, -0.5, -1))
        runner_up = {"token": "other", "logprob": round(math.log(1 - math.exp(logprob)) - 1, 2)}
        chosen = {"token": token, "logprob": logprob}
        tokens.append(chosen | {"top_logprobs": [chosen, runner_up]})
    return tokens

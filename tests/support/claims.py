"""A checker that sees only some things, and answers lists of questions about them."""

import json
import re

CAPTION = "A dog lies on a rug. There is no cat.\n\nA zebra stands near the rug. What a lovely day!"


def sees(*things):
    """A model function. It says yes to a question unless that names a zebra or a cat which it does not see."""

    def model(image, prompt, temperature=0):
        unseen = {"zebra", "cat"} - set(things)
        listed = re.findall(r"^(\d+)\. (.+)$", prompt, re.MULTILINE)
        verdicts = {number: "no" if unseen & set(re.findall(r"\w+", text)) else "yes" for number, text in listed}
        return json.dumps(verdicts) if listed else CAPTION

    return model

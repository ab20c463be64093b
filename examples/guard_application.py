"""Show an answer only when the model stands by it. Try: python guard_application.py [POLICY]"""

import sys

import vse

# A guess. A policy from `vse calibrate` replaces it with a threshold that has a guarantee.
MOST_DOUBT = 0.3

policy = sys.argv[1] if len(sys.argv) > 1 else None
assessor = vse.Assessor(policy=policy) if policy else vse.Assessor(method="auto")


def reply(image: str, question: str) -> str:
    try:
        result = assessor.ask(image, question)
    except vse.NoAnswerError:
        return "I cannot tell."
    is_doubtful = result.abstain if policy else (result.uncertainty is None or result.uncertainty > MOST_DOUBT)
    return "I am not sure; a person will look at it." if is_doubtful else str(result.answer)


for question in ("Is there a cat?", "How many bottles are there?"):
    print(question, reply("shelf.jpg", question))

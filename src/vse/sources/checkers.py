"""Which models are too small for their disagreement to count on a hard task."""

import re

WHO_COULD_CHECK = "A larger model could check this: name one with --witness, or give its answer with --other."
MOST_BILLIONS_OF_A_SMALL_MODEL = 3
_SIZE = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([mb])(?![a-z\d])")


def is_small(model_name: str) -> bool:
    """By its name. One that shows no size, as with hosted models and functions, is taken to be large."""
    name = model_name.lower()
    billions = [float(size) / (1000 if scale == "m" else 1) for size, scale in _SIZE.findall(name)]
    return max(billions) <= MOST_BILLIONS_OF_A_SMALL_MODEL if billions else "smolvlm" in name

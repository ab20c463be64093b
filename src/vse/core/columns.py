"""Names of columns, as people spell them."""

import re


def column_key(name: object) -> str:
    """What two spellings of a column's name have in common."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())

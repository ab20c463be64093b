"""Find out what is installed: the modules of a package, and this program's own version."""

import importlib
import pkgutil
from importlib import metadata

DISTRIBUTIONS = ("visual-semantic-entropy", "visual-semantic-entropy-slim")


def import_every_module(package: str) -> None:
    """Import them all, so that one which registers itself needs no entry in any list."""
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        importlib.import_module(module.name)


def own_version() -> str:
    return next(found.version for name in DISTRIBUTIONS for found in metadata.distributions(name=name))

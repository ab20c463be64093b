"""Finding the modules of a package, so that a new one needs no entry in any list."""

import importlib
import pkgutil


def import_every_module(package: str) -> None:
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        importlib.import_module(module.name)

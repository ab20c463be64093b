"""Tells you when a vision-language model's answer about an image should not be trusted."""

import lazy_loader

# The public names are in __init__.pyi. Each is imported when it is first used, so that commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

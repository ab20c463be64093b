"""Methods, each with its probes beside its estimator. Every module here is imported, which registers them."""

from vse.system.discovery import import_every_module

import_every_module(__name__)

"""Answer formats. Every module here is imported, so a format needs only to register itself."""

from vse.system.discovery import import_every_module

import_every_module(__name__)

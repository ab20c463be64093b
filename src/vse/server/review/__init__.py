"""A local page on which people mark and correct a run's answers."""

from vse.server.review.serving import serve_review

__all__ = ["serve_review"]

"""What a page says about one value."""

from dataclasses import dataclass

from vse.methods.printed.layout import Span


@dataclass(frozen=True)
class Finding:
    doubt: float
    """From 0, for a value that is printed where it should be, to 1."""
    spans: tuple[Span, ...] = ()
    """Where it is printed, or the text that it seems to misread."""
    is_contradicted: bool = False
    """Whether the page has the same letters with another meaning, which is no likeness by chance."""

"""Versions of the rules by which answers are read and compared. Scores under two versions are not on one scale."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RuleChange:
    version: int
    what: str
    formats: tuple[str, ...]
    """The names of the answer formats whose scores it can move."""
    is_about_servers: bool = False
    """Whether it changes only what a server is asked, and not how stored evidence is scored."""


CHANGES = (
    RuleChange(2, "lists are matched by content, and dates and amounts by value", ("json",)),
    RuleChange(3, "units, currencies, formulas and names are told apart", ("text", "json")),
    RuleChange(3, "refusals and cut-off replies get no score", ("text", "claims")),
    RuleChange(3, "a server's choices are asked for and read in another way", ("choices",), is_about_servers=True),
    RuleChange(4, "a fragment is no agreement, and more quantities are compared by value", ("text", "json")),
    RuleChange(4, "the page backs only what it says, and what is not looked for has no score", ("text", "json")),
    RuleChange(4, "hedged claims, and statements of no known kind, are checked", ("claims",)),
    RuleChange(5, "pages are read and weighed anew, and sums and schemas are checked", ("text", "json")),
    RuleChange(5, "a page goes to a model at a size at which it can be read", ("text", "json", "choices", "claims")),
)
FIRST_RULES = 1
"""What a stored file means if it names no version."""
RULES_VERSION = CHANGES[-1].version


def changes_between_rules(first: int, second: int, format_name: str, *, asks_a_server: bool = False) -> list[str]:
    """What differs between two versions, in either order, for answers in this format."""
    low, high = sorted((first, second))
    bearing = [
        change for change in CHANGES if format_name in change.formats and (asks_a_server or not change.is_about_servers)
    ]
    known = [each.what for each in bearing if low < each.version <= high]
    if high > max(low, RULES_VERSION):
        known.append("a later release has changed them")
    return known

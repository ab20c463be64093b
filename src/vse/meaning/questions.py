"""What an English question asks for: a yes or a no, one of some options, a text, or a skill beyond seeing."""

import re

_AUXILIARY = r"(?:is|are|was|were|do|does|did|has|have|can|could|will|would|should)"
_ASKS_FOR_A_TEXT = re.compile(
    r"(?:^|[.?,] |\b(?:please|you|and) )(?:describe|explain|write|summari[sz]e|caption|list|introduce|compose|generate"
    r"|tell me about|give (?:me )?(?:a|the) (?:short |detailed )?(?:description|recipe|introduction))\b"
)
_SKILLS = {
    "arithmetic": r"equations?|solve|calculate|total|sum|average|difference|in all|altogether|cost of|how much|price"
    r"|percent(?:age)?|ratio",
    "reading a chart or a diagram": r"charts?|graphs?|plot|diagrams?|flowchart|in the table|floor plan|highest|lowest"
    r"|maximum|minimum|trend|(?:19|20)\d\d",
    "knowledge": r"who (?:is|are|was)|name of|landmark|artist|painting|movie|film|disease|x-?ray|diagnosis"
    r"|(?:photo|picture) taken|species|country|continent",
}
_NEEDS_SKILL = {skill: re.compile(rf"\b(?:{words})\b") for skill, words in _SKILLS.items()}


def _last_sentence(question: str) -> str:
    asked = re.findall(r"[^.?!]*\?", question) or [question]
    return str(asked[-1]).strip().lower()


def without_options(question: str) -> str:
    """The words of a list of options are the answer's, not the question's."""
    return re.split(r"(?<=[?.])\W+(?:options|choices|choose from)\b", question, maxsplit=1, flags=re.IGNORECASE)[0]


def asks_yes_or_no(question: str) -> bool:
    asked = _last_sentence(question)
    is_a_request = re.match(r"(?:can|could|would|do) you\b", asked) or re.search(r"\b(?:which|what|or)\b", asked)
    return bool(re.match(rf"(?:[^,]{{1,60}}, )?{_AUXILIARY}\b", asked)) and not is_a_request


def asks_for_a_number(question: str) -> bool:
    return re.search(r"\bhow many\b", question.lower()) is not None


def asks_for_a_text(question: str) -> bool:
    return _ASKS_FOR_A_TEXT.search(question.strip().lower()) is not None


def options_in(question: str) -> list[str]:
    """The two of "Which is larger, the cat or the dog?", or none."""
    found = re.search(r"(?:, | (?=on |in |to )|: )([^,:?]{1,40}?),? or ([^,?]{1,40})\?", _last_sentence(question))
    if found is None:
        return []
    leads = r"^(?:(?:on|in|to|the|an?) )+| (?:side|of the \w+)$"
    return [re.sub(leads, "", option) for option in found.groups()]


def skill_needed(question: str, answer: str) -> str | None:
    """What answering takes beyond seeing what is there, as far as the words show it."""
    if re.search(r"\d ?[-+×x*/÷] ?\$?[\d.]+ ?[=≈]", answer):
        return "arithmetic"
    if re.search(r"\b(?:chart|graph|flowchart|diagram|floor plan)\b", answer.lower()):
        return "reading a chart or a diagram"
    return next((skill for skill, words in _NEEDS_SKILL.items() if words.search(question.lower())), None)


def skill_shown_by(gist: str) -> str | None:
    """A small model finds any name or exact amount unlikely that it does not know, right or wrong."""
    if re.search(r"[$€£¥%]|\d[.,:]\d", gist):
        return "exact amounts"
    return "names" if re.search(r"(?<![.!?:]) [A-Z][a-z]", gist) else None

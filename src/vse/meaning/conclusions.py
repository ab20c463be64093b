"""Find the sentence in which a long English answer answers its question."""

import re

from vse.meaning.answer_phrases import FILLERS, WORD
from vse.meaning.questions import asks_for_a_number
from vse.meaning.wording import canonical, numbers_in

_LATEX = {
    r"\\[dt]?frac\{([^{}]{1,40})\}\{([^{}]{1,40})\}": r"\1/\2",
    r"\\(?:text|mathrm|textbf|mathbf|boxed)\{([^{}]{0,200})\}": r"\1",
    r"\\approx\b": "≈",
    r"\\times\b": "×",
    r"\\([$%])": r"\1",
    r"\\[()\[\],;]|\\q?quad\b": " ",
}
_LIST_MARK = re.compile(r"^\s*(?:[-*•]|#{1,6}|(?:\*\*)?\d{1,2}[.)])\s+")
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z]\.)(?<!\b(?:Mr|Dr|St|No|vs)\.)(?<!Mrs\.)(?:(?<=[.!?])|(?<=[.!?][\"”])|(?<=[.!?]\*\*))\s+(?=[\"*]*[A-Z])"
)
_CONCLUDES = re.compile(
    r"^\W*(?:therefore|so|thus|hence|in (?:conclusion|summary|short)|overall|actually|on (?:second thoughts?|closer))\b"
    r"|\b(?:the|final|my) answer (?:is|would be)\b|^\W*(?:final )?answer\W*:",
    re.IGNORECASE,
)
_PREPARES = re.compile(
    r"^\W*(?:to (?:find|solve|calculate|determine|answer|compare|get|work|figure)|here(?:'s| is| are) (?:how|why|the s)"
    r"|let(?:'s| me| us)|first\b|sure\b|okay\b|certainly\b|we (?:need|can|will)|i(?:'ll| will)|while\b|it(?:'s| is) "
    r"(?:impossible|difficult|hard|best|important)|i(?:'m| am) (?:not able|unable|sorry)|i can(?:not|'t))"
    r"|\b(?:calculated|as follows|given equation|following steps)\b",
    re.IGNORECASE,
)
_QUESTION_WORDS = frozenset({"what", "how", "many", "much", "where", "when", "why", "should", "or", "my", "all"})
SENTENCES_OF_AN_OPENING = 4


def stems_in(text: str) -> set[str]:
    """The words that carry a text's meaning, without their commonest endings."""
    return {stem(word) for word in WORD.findall(text.lower()) if word not in FILLERS and word not in _QUESTION_WORDS}


def stem(word: str) -> str:
    return re.sub(r"(?<=[a-z]{3})(?:'s|ing|ed|es|e|s)$", "", word.lower())


def sentences_in(answer: str) -> list[str]:
    """The sentences, without LaTeX or list marks. One that ends in a colon has the list that follows it."""
    for pattern, plain in _LATEX.items():
        answer = re.sub(pattern, plain, answer)
    sentences: list[str] = []
    is_listing = False
    for line in filter(str.strip, answer.splitlines()):
        parts = _SENTENCE_END.split(" ".join(_LIST_MARK.sub("", line).split()))
        is_entry = len(parts) == 1 and not _CONCLUDES.search(line)
        if sentences and sentences[-1].rstrip("*").endswith(":") and not _CONCLUDES.search(line):
            sentences[-1] += " " + parts.pop(0)
            is_listing = is_entry and not line.rstrip("*").endswith(".")
        elif is_listing and is_entry and (_LIST_MARK.match(line) or not line.rstrip("*").endswith(".")):
            sentences[-1] += "; " + parts.pop(0)
        else:
            is_listing = False
        sentences += parts
    return sentences


def _gives_a_count(sentence: str) -> bool:
    return bool(numbers_in(canonical(sentence)) or re.search(r"\b(?:no|none|not|single)\b|n't", sentence.lower()))


def answering_sentence(question: str, answer: str) -> str:
    """The last sentence that draws a conclusion about what was asked, or else the first that speaks of it."""
    sentences, asked = sentences_in(answer), stems_in(question)
    if len(sentences) < 2:
        return "".join(sentences)
    drawn = [
        sentence
        for sentence in sentences[1:]
        if _CONCLUDES.search(sentence) and (stems_in(sentence) & (asked | {"x"}) or re.search(r"\d|answer", sentence))
    ]
    if drawn:
        return drawn[-1]
    stated = [sentence for sentence in sentences if not _PREPARES.search(sentence)] or sentences
    if asks_for_a_number(question):
        stated = list(filter(_gives_a_count, stated)) or stated
    sums = [sentence for sentence in sentences if re.search("[=≈]", sentence)]
    if sums and (stated[0] != sentences[0] or not re.search(r"\d|\*\*|\b(?:is|are)\b", stated[0]) or ":" in stated[0]):
        return sentences[-1] if len(stems_in(sentences[-1]) & asked) > 1 else sums[-1]
    # An answer comes first or last. What stands between is reasoning.
    candidates = [*stated[:SENTENCES_OF_AN_OPENING], stated[-1]]
    fits = [len(stems_in(sentence) & asked) for sentence in candidates]
    is_first_enough = 2 * fits[0] >= max(fits) or len(WORD.findall(stated[0])) <= 6 or "**" in stated[0]
    is_first_enough |= re.match(r"\W*(?:yes|no)\b|.*\bthis (?:is|appears|looks)\b", stated[0], re.I) is not None
    return candidates[0 if is_first_enough else fits.index(max(fits))]

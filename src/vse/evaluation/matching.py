"""Rules that score an answer against its references by comparing text. Each gives 0 to 1, or None if it cannot."""

import re
from collections.abc import Sequence
from functools import lru_cache

from vse.meaning.values import compare_values
from vse.meaning.wording import canonical, option_letter

MANY_REFERENCES = 5
MMVET_MAX_WORDS = 6

_VQA_MARKS = ';/[]"{}()=+\\_-><@`,?!'
_VQA_NUMBERS = {"none": "0"} | {
    word: str(value)
    for value, word in enumerate(
        ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
    )
}
_TRUTH_VALUES = {"yes": "true", "true": "true", "no": "false", "false": "false"}
_ARTICLES = ("a", "an", "the")
# A signed or compound number, a word, or a symbol that carries meaning.
_TOKEN = re.compile(r"(?:(?<!\w)-)?\d+(?:[.:/]\d+)*|[^\W\d_]+|[^\w\s.,;:!?\"*(){}\[\]/`$%-]")


def match(answer: str, references: Sequence[str]) -> float:
    needed = 2 if len(references) >= MANY_REFERENCES else 1
    return float(_count_matches(answer, references) >= needed)


def aokvqa(answer: str, references: Sequence[str]) -> float:
    return min(1, _count_matches(answer, references) / 3)


def vqa(answer: str, references: Sequence[str]) -> float:
    return vqa_verbatim(_vqa_normalise(answer), [_vqa_normalise(reference) for reference in references])


def vqa_verbatim(answer: str, references: Sequence[str]) -> float:
    """Leave out each reference in turn, and take min(1, matches among the others / 3)."""
    matches = references.count(answer)
    if len(references) < MANY_REFERENCES:  # Too few for the formula to reach 1.
        return float(matches > 0)
    return sum(min(1, (matches - (left_out == answer)) / 3) for left_out in references) / len(references)


def vilp(answer: str, references: Sequence[str]) -> float:
    said = " ".join(_words(answer))
    expected = [" ".join(_words(reference)) for reference in references]
    same = any(said in (word, word + "s", word + "es") or word in (said + "s", said + "es") for word in expected)
    return float(same and said != "none")


def braces(answer: str, references: Sequence[str]) -> float:
    groups = re.findall(r"\{([^{}]*)\}", answer)
    said = _words(groups[-1] if groups else answer)
    numbers = [word for word in said if word[-1].isdigit()]
    stated = answer if "\\boxed" in answer or not groups else groups[-1]
    return float(any(_are_one(stated, reference, _words(reference) in (said, numbers)) for reference in references))


def mmvet(answer: str, references: Sequence[str]) -> float | None:
    """The share of `<AND>` parts found in the answer, for the best `<OR>` alternative."""
    alternatives = [
        [_words(part) for part in alternative.split("<AND>")]
        for reference in references
        for alternative in reference.split("<OR>")
    ]
    short = [parts for parts in alternatives if all(0 < len(part) <= MMVET_MAX_WORDS for part in parts)]
    said = _words(answer)
    return max((sum(_contains(said, part) for part in parts) / len(parts) for parts in short), default=None)


def _count_matches(answer: str, references: Sequence[str]) -> int:
    said, letter = _words(answer), option_letter(answer)
    return sum(_are_one(answer, reference, _words(reference) in (said, [letter])) for reference in references)


def _are_one(answer: str, reference: str, by_words: bool) -> bool:
    if _TRUTH_VALUES.get(canonical(answer), 0) == _TRUTH_VALUES.get(canonical(reference)):
        return True
    by_value = compare_values(canonical(answer), canonical(reference))
    return by_words if by_value is None else by_value


@lru_cache(maxsize=2**17)
def _words(text: str) -> list[str]:
    """Unlike the VQA normaliser, this keeps the option A and the sign of -1."""
    form = canonical(text)
    tokens: list[str] = _TOKEN.findall(form.replace("'", ""))
    kept = [token for token in tokens[:-1] if token not in _ARTICLES] + tokens[-1:]
    return kept or form.split()


def _contains(words: list[str], phrase: list[str]) -> bool:
    return any(words[start : start + len(phrase)] == phrase for start in range(len(words)))


@lru_cache(maxsize=2**17)
def _vqa_normalise(text: str) -> str:
    """The benchmark's steps, except that apostrophes are dropped on both sides in place of restoring them."""
    text = original = " ".join(text.split())
    has_thousands = re.search(r"\d,\d", original)
    for mark in _VQA_MARKS:
        if mark in original:
            text = text.replace(mark, "" if has_thousands or f"{mark} " in original or f" {mark}" in original else " ")
    words = re.sub(r"\.(?!\d)|'", "", text).lower().split()
    return " ".join(_VQA_NUMBERS.get(word, word) for word in words if word not in _ARTICLES)

"""The short replies that an English answer stands for, and the ways in which a model spells them."""

import re

from vse.meaning.wording import canonical

LONGEST_FORM = 3
MAX_WORDS = 24
"""A longer answer says more than one thing, so no few of its words can stand for it."""

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_FILLERS = frozenset(
    """a an the is are was were be being been am it its this that these those there they he she i we you his her their
    of in on at to for with by from as and has have had do does did can could would will think believe see seen say
    appears appear seems seem looks look like likely probably most answer image picture photo shows show shown visible
    based""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[\w$'%]+(?:[.:/-]\w+)*")
_YES_OR_NO = re.compile(r"(yes|no)(?:$|[,.;:!])")
_NEGATION = re.compile(r"\b(?:not|no|never|neither|nor|without|cannot)\b|n't")


def short_forms(question: str, answer: str) -> list[str]:
    """The answer in its canonical form, and each run of a few words in it that adds something to the question."""
    whole = canonical(answer)
    if opening := _YES_OR_NO.match(whole):
        return [opening[1]]
    words = _WORD.findall(whole)
    # Cut down, "not a bus" and "a bus or a tram" would both pass for "bus".
    if not 1 < len(words) <= MAX_WORDS or _NEGATION.search(whole) or "or" in words:
        return [whole]
    # A question that offers options has its answer among its own words.
    known = _FILLERS | set(() if " or " in question else _WORD.findall(question.lower()))
    runs = (words[start : start + length] for start in range(len(words)) for length in range(1, LONGEST_FORM + 1))
    telling = (run for run in runs if _FILLERS.isdisjoint((run[0], run[-1])) and not known.issuperset(run))
    return list(dict.fromkeys([whole, *map(" ".join, telling)]))


def spellings_of(form: str) -> list[str]:
    """With a capital or without, with a full stop or without, and a small number as a word too."""
    bases = [form, *(word for value, word in enumerate(_NUMBER_WORDS) if form == str(value))]
    cased = dict.fromkeys(each for base in bases for each in (base[0].upper() + base[1:], base))
    return [text + stop for text in cased for stop in (".", "")]


def words_overlap(first: str, second: str) -> bool:
    """Whether one canonical answer has all the words of the other, as with "red car" and "cars"."""
    if bool(_NEGATION.search(first)) != bool(_NEGATION.search(second)):
        return False
    one, other = ({word.removesuffix("s") for word in _WORD.findall(text)} - _FILLERS for text in (first, second))
    return bool(one and other) and (one <= other or other <= one)

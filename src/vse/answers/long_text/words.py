"""Cut English text into sentences of words, each with its place in the text and its usual part of speech."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from vse.answers.long_text import vocabulary

_TOKEN = re.compile(
    r"""["“][^"“”\n]{1,200}["”]            # a quotation is one token
    | (?<!\w)['‘]\w[^'‘’\n]{0,80}['’](?!\w)
    | \d+(?:[.,:]\d+)+ | (?:[a-z]\.[a-z])(?=\.)
    | \w+?(?=n['’]t\b) | n['’]t\b | ['’](?:s|re)\b
    | \w+(?:-\w+){0,5} | \n | \S""",
    re.VERBOSE | re.IGNORECASE,
)
_ENDS = frozenset(".!?。！？\n")
LEAST_SHARE_ENGLISH = 0.6
MOST_WORDS_ON_A_SIGN = 5


class Part(Enum):
    DETERMINER = auto()
    NUMBER = auto()
    ADJECTIVE = auto()
    NOUN = auto()
    VERB = auto()
    GERUND = auto()
    PARTICIPLE = auto()
    ADVERB = auto()
    PREPOSITION = auto()
    QUOTATION = auto()
    OTHER = auto()


_PART_OF_TAG = {
    **dict.fromkeys(("DT", "PRP$"), Part.DETERMINER),
    "CD": Part.NUMBER,
    **dict.fromkeys(("JJ", "JJR", "JJS"), Part.ADJECTIVE),
    **dict.fromkeys(("NN", "NNS", "NNP", "NNPS", "FW"), Part.NOUN),
    **dict.fromkeys(("VB", "VBP", "VBZ", "MD"), Part.VERB),
    "VBG": Part.GERUND,
    **dict.fromkeys(("VBN", "VBD"), Part.PARTICIPLE),
    **dict.fromkeys(("RB", "RBR", "RBS"), Part.ADVERB),
    **dict.fromkeys(("IN", "TO"), Part.PREPOSITION),
}


@dataclass
class Word:
    text: str
    start: int
    end: int
    part: Part = Part.OTHER
    is_plural: bool = False

    @property
    def lower(self) -> str:
        return self.text.lower().replace("’", "'")

    @property
    def is_in_another_script(self) -> bool:
        return self.text[:1].isalpha() and not unicodedata.name(self.text[0], "").startswith("LATIN")


EDGE = Word("", 0, 0)
"""What lies before a sentence's first word and after its last."""


def word_at(words: Sequence[Word], place: int) -> Word:
    return words[place] if 0 <= place < len(words) else EDGE


def sentences_in(text: str) -> list[list[Word]]:
    """Empty if the text is not English."""
    words = list(_words_in(text, 0, len(text)))
    if not is_english(words):
        return []
    sentences = list(_split(words))
    for sentence in sentences:
        _look_up_parts(sentence)
    return sentences


def is_english(words: Sequence[Word]) -> bool:
    """Whether most of the words are. One is let off, since it may be a name or a rare word."""
    from textblob.en import lexicon  # It imports all of NLTK, which takes seconds.

    spelled = [word for word in words if word.text.isalpha()]
    if spelled and all(word.is_in_another_script for word in spelled):
        return False
    known = sum(lexicon.get(word.lower, "FW") not in ("FW", "NNP") for word in spelled)
    return known >= LEAST_SHARE_ENGLISH * (len(spelled) - 1)


def _words_in(text: str, start: int, end: int) -> Iterator[Word]:
    """A long quotation is printed text only if something says it. Otherwise it is a caption that its writer quoted."""
    before = ""
    for found in _TOKEN.finditer(text, start, end):
        if found[0].count(" ") >= MOST_WORDS_ON_A_SIGN and before not in vocabulary.SAYING:
            yield from _words_in(text, found.start() + 1, found.end() - 1)
        else:
            yield Word(found[0], *found.span())
        before = found[0].lower() if found[0].isalpha() else before


def _split(words: list[Word]) -> Iterator[list[Word]]:
    sentence: list[Word] = []
    for place, word in enumerate(words):
        sentence += [word] if word.text != "\n" else []
        following = word_at(words, place + 1)
        is_abbreviation = word.text == "." and word_at(words, place - 1).lower in vocabulary.ABBREVIATIONS
        ends_in_quotation = len(word.text) > 2 and word.text[-2] in _ENDS and following.text.istitle()
        is_wrapped_line = word.text == "\n" and following.text.islower()
        is_end = (word.text in _ENDS and not is_abbreviation and not is_wrapped_line) or ends_in_quotation
        if sentence and (following is EDGE or (is_end and following.text not in ".!?")):
            yield sentence
            sentence = []


def _look_up_parts(words: list[Word]) -> None:
    """By the commonest use of each word. In small letters, since a capital would make "Dogs" a name."""
    from textblob.en import parser

    for word, (_, tag) in zip(words, parser.find_tags([word.lower for word in words]), strict=True):
        word.is_plural = tag in ("NNS", "NNPS", "VBZ")
        if word.text[0] in "\"“'‘" and len(word.text) > 2 and word.lower != "'re":
            word.part = Part.QUOTATION
        elif word.lower in vocabulary.QUANTIFIERS or word.lower in ("'s", "no"):
            word.part = Part.DETERMINER
        elif word.text.isdecimal():
            word.part = Part.NUMBER
        elif word.lower in vocabulary.VISIBLE_QUALITIES:
            word.part = Part.ADJECTIVE
        elif word.lower.isascii() and word.text[0].isalnum() and word.lower not in vocabulary.NEGATIONS:
            word.part = _PART_OF_TAG.get(tag, Part.OTHER)

"""The gist of an English answer: the few words in which it answers the question, without its reasoning."""

import re
from functools import lru_cache

from vse.meaning.answer_phrases import LEADING_VERBS, WORD
from vse.meaning.conclusions import answering_sentence, stem, stems_in
from vse.meaning.questions import asks_for_a_text, asks_yes_or_no, options_in, without_options
from vse.meaning.short_forms import MAX_WORDS, NEGATION, short_forms
from vse.meaning.wording import canonical, numbers_in

MOST_WORDS_OF_A_TERSE_ANSWER = 3

_OPENING = re.compile(
    r"^(?:(?:based on|according to|from|looking at|in th(?:e|is) (?:image|picture|photo)|judging|considering)"
    r"[^,]{0,120},"
    r"|(?:therefore|so|thus|hence|however|overall|actually|in (?:conclusion|summary|short))\b,?|(?:final )?answer\W*:"
    r"|to answer[^,]{0,40},)\s*",
    re.IGNORECASE,
)
_BEFORE_THE_ANSWER = re.compile(r"^.*\b(?:the|my) (?:final )?answer is:? (?!not\b)", re.IGNORECASE)
_ASIDE = re.compile(r"\s*\([^()]{0,200}\)")
_AFTERTHOUGHT = re.compile(
    r",? (?:because|since|considering|compared to|given that|due to|as (?:seen|shown|indicated|evidenced))\b.*"
    r"|, (?:as|which|with|who|where|while|also known|likely|an?|indicating|making|suggesting|based on|going by)\b.*",
    re.IGNORECASE,
)
_LINK = re.compile(
    r" (?:(?:appears?|seems?) to be|(?:would|will|should|can) be|is|are|was|were|equals?|reads?|says|includes?|costs?"
    r"|has|have|faces|makes|did|should)\b:? |: ",
    re.IGNORECASE,
)
_HEDGE = re.compile(r"\b(?:might|may|could|perhaps|possibly|unless|if|but|unlikely|impossible|unclear)\b")
_BOUND = re.compile(r"\b(?:than|almost|nearly|least|most|up to|between|over|under|or|minus|half)\b")
_LEADING_STEMS = frozenset(map(stem, LEADING_VERBS))
_STRIPPED = ' .,;:!"“”*'


def is_long(answer: str) -> bool:
    return len(answer.split()) > MAX_WORDS


@lru_cache(maxsize=1024)
def gist_of(question: str, answer: str) -> str:
    """The answer itself if it is terse, or if the question asks for a text, which no few words can stand for."""
    if len(answer.split()) <= MOST_WORDS_OF_A_TERSE_ANSWER or asks_for_a_text(question):
        return answer
    question = without_options(question)
    whole = sentence = answering_sentence(question, answer).lstrip("* ")
    sentence = _BEFORE_THE_ANSWER.sub("", sentence)
    for _ in range(2):
        sentence = _OPENING.sub("", sentence)
    sentence = _ASIDE.sub("", sentence) if stems_in(_ASIDE.sub("", sentence)) - stems_in(question) else sentence
    plain = sentence.replace("**", "")
    if asks_yes_or_no(question):
        return _yes_or_no(question, answer, plain) or plain
    if stems_in(shorter := _AFTERTHOUGHT.sub("", plain)) - stems_in(question) or options_in(question):
        plain = shorter
    found = _option_chosen(question, plain) or _in_bold(sentence, plain) or _result_of_a_sum(plain)
    return (found or _without_the_question(question, plain)).strip(_STRIPPED) or whole or answer


def forms_of(question: str, answer: str) -> list[str]:
    """The canonical replies that say what an answer says to this question, the fullest first."""
    gist, question = gist_of(question, answer), without_options(question)
    as_written = [] if is_long(answer) and gist != answer else short_forms(question, answer)
    return list(dict.fromkeys([*as_written, *short_forms(question, gist)]))


def _yes_or_no(question: str, answer: str, sentence: str) -> str | None:
    for text in (sentence, answer):
        if opening := re.match(r"\W*(yes|no)(?:\W*$|\*{0,2}[,;:!.])", text, re.IGNORECASE):
            return opening[1].capitalize()
    clause, asked = _AFTERTHOUGHT.sub("", sentence).lower(), stems_in(question)
    repeats_the_question = asked <= stems_in(clause) and not re.search(r"\b(?:than|but|tell|whether|sure)\b", clause)
    if not repeats_the_question or _HEDGE.search(clause) or NEGATION.search(question.lower()):
        return None
    return "No" if NEGATION.search(clause) else "Yes"


def _option_chosen(question: str, sentence: str) -> str | None:
    """The one option that is left once what it is compared with has gone."""
    asked = stems_in(question)
    said = re.sub(r"(?:\b(?:than|instead of)\b|, not\b).*", "", sentence.lower())
    named = [option for option in options_in(question) if stems_in(option) <= stems_in(said)]
    # "The cat is smaller" does not choose the cat, if the larger one was asked for.
    compares = {stem(word) for word in re.findall(r"\b(?:\w+er|less|more)\b(?= than|\W*$)", sentence.lower())}
    is_plain = compares <= asked and not NEGATION.search(said) and not _HEDGE.search(said)
    return named[0] if len(named) == 1 and is_plain else None


def _in_bold(sentence: str, plain: str) -> str | None:
    bold = [words for words in re.findall(r"\*\*(.+?)\*\*", sentence) if not words.endswith(":")]
    rest = f"{sentence.partition('**')[0]} {plain.replace(bold[0], '')}".lower() if bold else ""
    is_qualified = NEGATION.search(rest) or _BOUND.search(rest)
    return bold[0] if len(bold) == 1 and WORD.search(rest) and not is_qualified else None


def _result_of_a_sum(sentence: str) -> str | None:
    """What follows the last equals sign, unless the sentence gives several solutions."""
    *steps, result = re.split("[=≈]", sentence)
    has_several = any(re.search(r"\d,? (?:and|or) \w+ *$", step) for step in steps)
    is_last = not re.search(r",? \w+ (?:equals|is) ", result)
    return result if steps and is_last and not has_several and numbers_in(canonical(result)) else None


def _without_the_question(question: str, sentence: str) -> str:
    """The side of the sentence's verb that does not merely repeat the question."""
    asked = stems_in(question)

    def is_new(side: str) -> bool:
        return 2 * len(stems_in(side) & (asked | _LEADING_STEMS)) < len(stems_in(side))

    def is_repeated(side: str) -> bool:
        is_covered = 2 * len(stems_in(side) & asked) >= len(asked) > 1
        return (is_covered or not is_new(side)) and not NEGATION.search(side.lower())

    sides = [(sentence[: link.start()], sentence[link.end() :]) for link in _LINK.finditer(sentence)]
    for before, after in reversed([side for side in sides if ";" not in side[0]]):  # Not an entry of a list.
        drops_a_number = set(numbers_in(canonical(before))) - set(numbers_in(canonical(question)))
        if is_repeated(before) and is_new(after) and (not drops_a_number or re.search(r"\d", after)):
            return after
    for before, after in sides[:1]:
        if (
            is_new(before)
            and len(stems_in(before)) <= MOST_WORDS_OF_A_TERSE_ANSWER
            and asked.isdisjoint(stems_in(before))
        ):
            return before if is_repeated(after) and stems_in(after) & asked else sentence
    return sentence

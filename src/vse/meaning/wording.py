"""What can be settled about two answers without a model: spelling, numbers, option letters and scripts."""

import math
import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate

from text_to_num import alpha2digit

from vse.meaning.names import is_another_place
from vse.meaning.units import CASED_UNIT
from vse.meaning.values import compare_values

_WRAPPING = " .,;:!?\"'`*_{}。、“”‘’"
_PLAIN_SIGNS = str.maketrans("−’⁄", "-'/")
_BOX = "\\boxed{"
_LATEX_TEXT = re.compile(r"\\(?:text|mathrm|textbf|mathbf)\{([^{}]{0,200})\}")
_MATH_MODE = re.compile(r"^\$\$?([^$]+)\$\$?\.?$|^\\[(\[](.+)\\[)\]]\.?$")
_LEAD_IN = re.compile(r"^(?:(?:the )?answer is:?|answer:|(?:it|this|that) is|it's|that's) (?=\S)")
_ARTICLE = re.compile(r"^(?:an?|the) (?!(?:and|or|is)\b)(?=\w\S)")
_OPTION = re.compile(r"^(?:(?:option|choice) )?(?:\(([a-z])\)(?: |$)|([a-z])(?:\)?$|[.):] ))")
_NUMBER = re.compile(r"(?:(?<![\w)])-)?[$€£¥]?(?:\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)")
_PLAIN_NUMBER = re.compile(r"(-?[$€£¥]?)([1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.(\d+))?")
_PRONOUN_ONE = re.compile(r"\b(no|this|that|which|each|any|the(?: (?!number)\w+)?) one\b(?! (?:hundred|thousand))")


_SPACED_THOUSANDS = re.compile(r"(?<![\w.,:/'])(?<!\d )[1-9]\d{0,2}(?:[ ']\d{3}){1,6}(?![\d:/]| \d)")
_FEET_AND_INCHES = re.compile(r"(?<![\w°])(?<!° )(\d) ?['′] ?(\d\d?)(?:[\"”]|''|′′|$)")
_FACTORS = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_MULTIPLE = re.compile(
    rf"(?<![\d.,/])(\d{{1,3}}(?:,\d{{3}})?(?:\.\d{{1,9}})?)((?:[ -](?:{'|'.join(_FACTORS)})\b){{1,2}})"
)
_UPPER_BOUND = re.compile(
    r"(?:\b(?:(?:fewer|less|lower|smaller) than|at most|up to) |^(?:under|almost|nearly) |[<≤] ?)\W?\d"
)
_LOWER_BOUND = re.compile(
    r"(?:\b(?:(?:more|greater|higher|larger) than|at least) |^over |[>≥] ?)\W?\d|\d(?:\+$| or more)"
)


@dataclass(frozen=True)
class _Facts:
    numbers: tuple[str, ...]
    only_numbers: bool
    option: str | None
    foreign: str
    bounds: tuple[bool, bool]
    """Whether a number is only an upper bound, and whether one is only a lower bound."""


@lru_cache(maxsize=4096)
def canonical(answer: str) -> str:
    """One spelling for answers that differ only in case, wrapping, a lead-in or how a number is written."""
    plain = unicodedata.normalize("NFKC", _without_latex_wrapping(answer))
    plain = _in_lower_case(" ".join(plain.translate(_PLAIN_SIGNS).split()))
    plain = _FEET_AND_INCHES.sub(
        r"\1 ft \2 in", _SPACED_THOUSANDS.sub(lambda found: re.sub("[ ']", "", found[0]), plain)
    )
    # The suffix hides "the left one" from the number parser.
    text = _PRONOUN_ONE.sub(r"\1 onepronoun", _unwrap(_LEAD_IN.sub("", _unwrap(plain))))
    text = _unwrap(_ARTICLE.sub("", text))
    if (option := _OPTION.fullmatch(text)) is not None:
        return option[1] or option[2]
    text = alpha2digit(_MULTIPLE.sub(_multiplied, text), "en", 0).replace("onepronoun", "one")
    text = _MULTIPLE.sub(_multiplied, text)
    text = re.sub(r"^(?:minus|negative) (?=\d)", "-", text)
    return _NUMBER.sub(_respell_number, text) or plain


def surely_different(first: str, second: str, *, multilingual: bool = False) -> bool:
    """Whether two distinct canonical answers differ in a way that distance models overlook."""
    one, other = _facts(first), _facts(second)
    if one.option and other.option and one.option != other.option:
        return True
    if (one.numbers and other.numbers and one.bounds != other.bounds) or is_another_place(first, second):
        return True
    if (by_value := compare_values(first, second)) is not None:
        return not by_value
    if one.foreign != other.foreign and not multilingual:
        return True
    if one.only_numbers and other.only_numbers and one.numbers != other.numbers:
        return True
    # "2 dogs" and "2 dogs and 1 cat" are left to the model; "2 dogs" and "3 dogs" are not.
    return not (_is_subsequence(one.numbers, other.numbers) or _is_subsequence(other.numbers, one.numbers))


def surely_same(first: str, second: str) -> bool:
    """Whether two canonical answers are equal, or one is an option's letter and the other that letter with its text."""
    return first == second or _facts(first).option == second or _facts(second).option == first


def same_value(first: str, second: str) -> bool:
    """Whether two answers, as they were written, state one value in two notations."""
    return compare_values(canonical(first), canonical(second)) is True


def numbers_in(form: str) -> tuple[str, ...]:
    """The numbers of a canonical answer, in order, with their signs."""
    return _facts(form).numbers


def option_letter(answer: str) -> str | None:
    """The letter of an answer such as `B`, `(b)` or `B. a cat`."""
    return _facts(canonical(answer)).option


def _without_latex_wrapping(answer: str) -> str:
    """A box holds the answer, whatever led up to it. Powers and fractions are spelled out before NFKC flattens them."""
    text = _LATEX_TEXT.sub(r" \1 ", answer).replace("\\%", "%").replace("\\$", "$").replace("{,}", ",")
    if (start := text.rfind(_BOX)) >= 0:
        inside = text[start + len(_BOX) :]
        depths = accumulate((mark == "{") - (mark == "}") for mark in inside)
        text = inside[: next((place for place, depth in enumerate(depths) if depth < 0), len(inside))]
    text = _MATH_MODE.sub(lambda found: found[1] or found[2], text.strip())
    text = re.sub(r"(?<=\S)⁻?[⁰¹²³⁴-⁹]+", lambda found: f"^{found[0]}", text)
    return re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text)


def _in_lower_case(text: str) -> str:
    """Lower case, except for units whose case tells their size, as in 5 mW and 5 MW."""
    return "".join(piece if place % 2 else piece.casefold() for place, piece in enumerate(CASED_UNIT.split(text)))


def _multiplied(found: re.Match[str]) -> str:
    factor = math.prod(_FACTORS[word] for word in re.findall(r"\w+", found[2]))
    return f"{Decimal(found[1].replace(',', '')) * factor:f}"


def _unwrap(text: str) -> str:
    wrapping = _WRAPPING.replace("{}", "") if "\\" in text or "^" in text else _WRAPPING  # A formula needs its braces.
    text = text.rstrip(wrapping).lstrip(wrapping.replace(".", ""))
    return text if re.match(r"\.\d", text) else text.lstrip(wrapping)


def _respell_number(found: re.Match[str]) -> str:
    parts = _PLAIN_NUMBER.fullmatch(found[0])
    if parts is None:  # A date, a version, or a decimal comma: compared as written.
        return found[0]
    sign, whole, fraction = parts[1], parts[2].replace(",", "") or "0", (parts[3] or "").rstrip("0")
    if re.match(r":\d\d", found.string[found.end() : found.end() + 3]) and found.string[found.start() - 1] != ":":
        whole = whole.lstrip("0") or "0"  # 07:30 is 7:30, but the code 007 is not 7.
    return f"{sign}{whole}.{fraction}" if fraction else f"{sign}{whole}"


@lru_cache(maxsize=4096)
def _facts(form: str) -> _Facts:
    numbers = tuple(re.sub("[$€£¥]", "", number) for number in _NUMBER.findall(form))
    option = _OPTION.match(form)
    return _Facts(
        numbers=numbers,
        only_numbers=bool(numbers) and not any(character.isalpha() for character in form),
        option=(option[1] or option[2]) if option else None,
        foreign="".join(filter(_is_foreign, form)),
        bounds=(bool(_UPPER_BOUND.search(form)), bool(_LOWER_BOUND.search(form))),
    )


def _is_foreign(character: str) -> bool:
    if character.isascii() or character == "°":
        return False
    category = unicodedata.category(character)
    return (category[0] in "LM" or category == "So") and not unicodedata.name(character, "").startswith("LATIN")


def _is_subsequence(short: tuple[str, ...], long: tuple[str, ...]) -> bool:
    remaining = iter(long)
    return all(number in remaining for number in short)

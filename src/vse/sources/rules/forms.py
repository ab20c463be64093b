"""Whether a value has the form that its name promises: its check digits, or a day that exists."""

import re
from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import permutations

from vse.answers.base.units import ValueToFind
from vse.meaning.dates import dates_in, is_impossible_date, possible_dates
from vse.meaning.labels import terms_of
from vse.meaning.money import currencies_named
from vse.meaning.spelling import plain
from vse.records.units import Finding
from vse.sources.base.evidence import quoted

# By the ideas in a field's name: the module of python-stdnum, what to call the code, and the look of one.
_CODES = {
    frozenset(ideas.split()): (module, name, re.compile(look))
    for ideas, module, name, look in (
        ("iban", "iban", "IBAN", r"[A-Z]{2}\d\d[A-Z\d]{8,32}"),
        ("tax number", "vatin", "VAT number", r"[A-Z]{2}[A-Z]{0,2}\d[A-Z\d]{5,13}"),
        ("isbn", "isbn", "ISBN", r"\d{8,13}[\dX]"),
        ("issn", "issn", "ISSN", r"\d{7}[\dX]"),
        ("gtin", "ean", "GTIN", r"\d{8}|\d{12,14}"),
        ("isin", "isin", "ISIN", r"[A-Z]{2}[A-Z\d]{9}\d"),
        ("lei", "lei", "LEI", r"[A-Z\d]{18}\d\d"),
        ("imei", "imei", "IMEI", r"\d{15}"),
        ("siret", "fr.siret", "SIRET", r"\d{14}"),
        ("abn", "au.abn", "ABN", r"\d{11}"),
        ("cnpj", "br.cnpj", "CNPJ", r"\d{14}"),
    )
}
# What a value must have, if the field's name ends in this idea.
_NEEDS = {
    "iban": (re.compile(r"^\W*[A-Za-z]{2} ?\d\d.{10}|\*|XX"), "IBAN"),
    "email": (re.compile("@"), "email address"),
    "phone": (re.compile(r"(?:\d\D*){3}"), "phone number"),
    "city": (re.compile(r"^(?!(?:.*\d){7})(?!\D+\d{1,3}\w?$).*[^\W\d]{2}"), "name of a place"),
    "name": (re.compile(r"^(?![A-Z]{0,3}[\d\W]{4,}$)"), "name"),
}
MAX_DATES = 20
_NEVER_DATES = frozenset({"number", "name", "street", "city", "address"})
_YEAR_OR_WORDS = re.compile(
    r"(?<![\d-])(?:1\d|20)\d\d(?!\d)|^(?:\d{6}|\d{8}|\d\d?[/.]\d\d)$|^\D*$|days?\b|[^\W\d]{3}[ -]'?\d\d$"
)
_LAST_WORD = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


def finding_on_form(stated: ValueToFind) -> Finding | None:
    if not isinstance(value := stated.value, str) or len(value) > 100:
        return None
    terms = terms_of(stated.names[0]) if stated.names else frozenset()

    def finding(signal: str, text: str) -> Finding:
        return Finding(units=[stated.name], signals={signal: 1}, text=f"{quoted(value)} {text}.")

    if "number" not in terms and is_impossible_date(value):
        return finding("no-such-day", "is no day of the calendar")
    compact = re.sub(r"[ ./-]", "", value).upper()
    for ideas, (module, name, look) in _CODES.items():
        if ideas <= terms and look.fullmatch(compact):
            if import_module(f"stdnum.{module}").is_valid(compact):
                return finding("valid-code", f"is a valid {name}")
            return finding("invalid-code", f"is no valid {name}: its length or its check digits are wrong")
    last_word = terms_of(_LAST_WORD.split(stated.names[0].strip("_ "))[-1]) if terms else terms
    for pattern, name in (_NEEDS[idea] for idea in last_word if idea in _NEEDS):
        if not pattern.search(value):
            return finding("wrong-form", f"is no {name}")
    is_a_day, is_money = bool(possible_dates(value)), bool(currencies_named(value))
    if last_word == {"currency"} and not is_money and len(value) > 4:
        return finding("wrong-form", "is no currency")
    if last_word & _NEVER_DATES and (
        (is_a_day and not terms & {"date", "time"}) or (is_money and value.isupper() and "currency" not in terms)
    ):
        return finding("wrong-form", f"is a {'date' if is_a_day else 'currency'}")
    if (stated.expected_kind == "date" or last_word == {"date"}) and not _may_be_a_date(value):
        return finding("wrong-form", "is no date")
    return None


def _may_be_a_date(text: str) -> bool:
    """Generously: a year or a month will do, and so will words such as "on receipt"."""
    return any(dates_in(plain(text))) or _YEAR_OR_WORDS.search(plain(text)) is not None


def dates_out_of_order(values: Sequence[ValueToFind]) -> Iterator[Finding]:
    """A start after its end, or a date of issue after the date that is due."""
    days = [
        (stated, terms_of(stated.names[0]), min(found))
        for stated in values
        if stated.names and len(found := possible_dates(str(stated.value))) == 1
    ]
    for (first, first_terms, early), (last, last_terms, late) in permutations(days[:MAX_DATES], 2):
        is_period = "start" in first_terms and first_terms ^ last_terms == {"start", "end"}
        if early > late and (
            is_period or (first_terms <= {"date", "invoice"} and last_terms - {"invoice", "paid"} == {"date", "due"})
        ):
            text = f"{first.name}, {quoted(first.value)}, comes after {last.name}, {quoted(last.value)}."
            yield Finding(units=[first.name, last.name], signals={"dates-out-of-order": 1}, text=text)

"""Amounts and currencies, in the common American and European spellings."""

import re
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from typing import TypeAlias

from vse.meaning.spelling import plain

Currencies: TypeAlias = frozenset[str]
"""The ISO codes that a sign may stand for. `$` has several."""

MAX_AMOUNT_CHARACTERS = 64
# Each adds the signs that are used at home, such as RM, zł or kr.
_LOCALES = "en en_AU en_CA en_MY en_NZ en_PK en_SG cs da hu id nb pl sv".split()  # noqa: SIM905
# In lower case these are more often words or units.
_ALSO_WORDS = frozenset("all bob cop cup ft gel kgs mad mop pen rub sos top try".split())  # noqa: SIM905
# Where these are at home, a comma groups the digits.
_POINT_CURRENCIES = frozenset("USD GBP JPY CNY KRW INR AUD NZD SGD HKD MYR THB PHP ILS MXN TWD PKR".split())  # noqa: SIM905
_HOME_SIGNS = {"円": "JPY", "元": "CNY TWD", "원": "KRW", "¥": "JPY CNY", "₽": "RUB", "₺": "TRY", "฿": "THB"}
_WITHOUT_FRACTIONS = frozenset({"IDR", "VND", "CLP", "ISK", "HUF", "PYG"})

_WHOLE = r"(?:0|[1-9]\d*)"
_SPELLINGS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"(?P<whole>{_WHOLE})(?:[.,](?P<fraction>\d+))?",
        r"(?P<whole>)\.(?P<fraction>\d+)",
        r"(?P<whole>[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(?P<fraction>\d+))?",
        r"(?P<whole>[1-9]\d{0,2}(?:\.\d{3})+)(?:,(?P<fraction>\d+))?",
        r"(?P<whole>[1-9]\d{0,2}(?:[ '’]\d{3})+)(?:[.,](?P<fraction>\d+))?",
    )
]
_AMOUNT = re.compile(
    r"(?P<minus>-?) ?(?P<before>[^\d\s.,-]*(?<=\S)\.?(?!\d)|[^\d\s.,-]*) ?(?P<inner_minus>-?)"
    r"(?P<digits>\.?\d(?:[\d.,'’ ]*\d)?)(?:[.,]-{1,2}|(?P<late_minus>-))? ?(?P<after>\D*)"
)


@dataclass(frozen=True)
class Amount:
    value: Decimal
    currencies: Currencies = frozenset()
    """Empty where none is named."""

    def may_equal(self, other: "Amount") -> bool:
        return self.value == other.value and are_compatible(self.currencies, other.currencies)


def are_compatible(first: Currencies, second: Currencies) -> bool:
    return not (first and second) or not first.isdisjoint(second)


def possible_numbers(digits: str) -> set[Decimal]:
    """Two for `1,234`, and none for a code such as `007`."""
    matches = filter(None, (spelling.fullmatch(digits) for spelling in _SPELLINGS))
    return {Decimal(f"0{re.sub(r'[^0-9]', '', match['whole'])}.{match['fraction'] or 0}") for match in matches}


@lru_cache(maxsize=4096)
def possible_amounts(text: str) -> tuple[Amount, ...]:
    """What a text may stand for, if it is a number with or without a currency and nothing else."""
    if len(text) > MAX_AMOUNT_CHARACTERS:
        return ()
    written = " ".join(plain(text).replace("−", "-").replace("–", "-").split())
    if in_brackets := re.fullmatch(r"\((.*[.,]\d\d\b.*)\)", written):  # How accounts write a negative amount.
        written = f"-{in_brackets[1]}"
    if (found := _AMOUNT.fullmatch(written)) is None or not (numbers := possible_numbers(found["digits"])):
        return ()
    named = [currencies_named(sign) for sign in (found["before"], found["after"]) if sign]
    currencies = frozenset.intersection(*named) if named else frozenset()
    if named and not currencies:
        return ()
    if len(numbers) > 1 and currencies & _POINT_CURRENCIES:
        numbers = {Decimal(found["digits"].replace(",", ""))}
    elif len(numbers) > 1 and currencies and (currencies <= _WITHOUT_FRACTIONS or found["digits"].endswith("00")):
        numbers = {max(numbers)}  # Nobody writes a price with two needless zeros.
    is_negative = found["minus"] or found["inner_minus"] or found["late_minus"]
    return tuple(Amount(number.copy_negate() if is_negative else number, currencies) for number in sorted(numbers))


def read_amount(text: str) -> Amount | None:
    """None also where the text can be read two ways."""
    amounts = possible_amounts(text)
    return amounts[0] if len(amounts) == 1 else None


def currencies_named(text: str) -> Currencies:
    """For a code, a sign or an English name, such as `EUR`, `€` or `euros`. Empty for any other text."""
    signs, written = _currencies_by_sign(), text.strip().removesuffix(".")
    return signs.get(written) or signs.get(written.casefold(), frozenset())


@cache
def _currencies_by_sign() -> dict[str, Currencies]:
    from babel import Locale, numbers
    from babel.core import get_global

    in_use = {code for land in get_global("territory_currencies") for code in numbers.get_territory_currencies(land)}
    locales = [Locale.parse(name) for name in _LOCALES]
    signs: dict[str, set[str]] = defaultdict(set)
    for code in in_use | {"BGN", "HRK"}:  # Lately replaced by the euro, and still on many documents.
        names = [numbers.get_currency_name(code, count, "en") for count in (1, 2)]
        symbols = [locale.currency_symbols.get(code, code).removesuffix(".") for locale in locales]
        for sign in {code, *symbols, *names, *(name.split()[-1] for name in names)}:
            if not (len(sign) == 1 and sign.isascii() and sign.isalpha()):  # R100 is as likely a room as a price.
                signs[sign if sign.casefold() in _ALSO_WORDS else sign.casefold()].add(code)
    for sign, codes in _HOME_SIGNS.items():
        signs[sign].update(codes.split())
    signs["$"] |= signs["dollars"] | signs["pesos"]
    return {sign: frozenset(codes) for sign, codes in signs.items()}

"""Quantities with units, such as 250 ml, by what they amount to."""

import re
from functools import cache, lru_cache
from itertools import product
from typing import Any, TypeAlias

from vse.meaning.money import currencies_named

Measure: TypeAlias = tuple[str, str]
"""A dimension or a currency, and so much of it in base units."""

# Pint knows far more, and would read "2 cats" as hundredths of a technical atmosphere.
_METRIC = "meter liter gram second watt volt ampere hertz byte bit joule calorie pascal newton ohm watt_hour".split()  # noqa: SIM905
_OTHERS = """inch foot yard mile pound ounce stone ton metric_ton gallon quart pint cup fluid_ounce tablespoon teaspoon
    minute hour day week month year degree_Celsius degree_Fahrenheit mile_per_hour kilometer_per_hour knot acre hectare
    bar pound_force_per_square_inch horsepower percent cubic_centimeter ampere_hour""".split()  # noqa: SIM905
_PREFIXES = ("", "nano", "micro", "milli", "centi", "deci", "kilo", "mega", "giga", "tera")
# A canonical answer keeps the case of these, which tells milli from mega and bits from bytes.
CASED_UNIT = re.compile(r"(?:(?<=\d)|(?<=\d[ -]))([mM](?:Wh|W|Hz|V|J|Pa|N|Ω)|[kKMGT][bB](?:ps|/s)?)(?!\w)")
_DATA_PREFIXES = {"k": "kilo", "K": "kilo", "M": "mega", "G": "giga", "T": "tera"}
# All other units are in lower case, and people's own abbreviations are not always Pint's.
_SPELLINGS = {
    **{
        prefix + letter: name + unit
        for prefix, name in _DATA_PREFIXES.items()
        for letter, unit in (("b", "bit"), ("B", "byte"))
    },
    **{prefix + "b": f"{prefix.upper()}B" for prefix in "mgt"},
    **{"kb": "kB", "hz": "Hz", "khz": "kHz", "mhz": "MHz", "ghz": "GHz", "w": "W", "kw": "kW", "kwh": "kWh"},
    **{"mw": "mW", "gw": "GW", "wh": "Wh", "mwh": "MWh", "gwh": "GWh", "mpa": "MPa", "mj": "MJ", "j": "J"},
    **{"v": "V", "kv": "kV", "mv": "mV", "ma": "mA", "mah": "mAh", "kj": "kJ", "kpa": "kPa", "kmh": "kph"},
    **{"°c": "degC", "°f": "degF", "degrees celsius": "degC", "degrees fahrenheit": "degF", "fl oz": "floz"},
    **{"fluid ounces": "floz", "%": "percent", "per cent": "percent", "hrs": "hour", "mins": "minute"},
    **{"μg": "microgram", "μm": "micrometer", "ltr": "liter", "kilo": "kg", "kilos": "kg", "kgs": "kg"},
}
# A food's calories are kilocalories, and an answer that is all in lower case does not tell milli from mega.
_MAY_ALSO_BE = {"ounce": "fluid_ounce", "ton": "metric_ton", "calorie": "kilocalorie", "mw": "megawatt"}
_NAME = r"[^\W\d_]+(?:\^[23])?"
_UNIT = rf"degrees (?:celsius|fahrenheit)|fl\.? ?oz|fluid ounces|per cent|° ?[cf]|%|{_NAME}(?:(?:/| per ){_NAME})?"
_QUANTITY = re.compile(
    rf"(?<![\w.,/:^])(?P<minus>-?)(?:(?P<sign>[^\W\d_]{{0,2}}[$€£¥₹₩]|[a-z]{{3}} ?|rm ?)(?=\d))?"
    rf"(?P<number>\d{{1,15}}(?:\.\d{{1,15}}|,\d\d?|/[1-9]\d?)?)(?![\d/]|[.,:]\d)"
    rf"(?:[ -]?(?P<unit>(?:{_UNIT})(?!\w)|[$€£¥₹₩]))?"
)
# The larger units of a measure in several parts, such as 5 ft 11 in, each with the unit that follows it.
_FOLLOWED_BY = {
    **{"foot": "inch", "stone": "pound", "pound": "ounce", "meter": "centimeter", "kilometer": "meter"},
    **{"kilogram": "gram", "year": "month", "week": "day", "day": "hour", "hour": "minute", "minute": "second"},
}
_TWO_PARTS = re.compile(r"(?<![\w.,/:^])(\d{1,9}) ?([a-z]+)\.?(?:,? and |,? |)(\d{1,9}(?:\.\d{1,15})?) ?([a-z]+)\b")


@lru_cache(maxsize=4096)
def quantities_in(form: str) -> tuple[tuple[frozenset[Measure], ...], str]:
    """For a canonical answer: what each of its quantities may be, and its text without them."""
    quantities: list[frozenset[Measure]] = []

    def take(found: re.Match[str]) -> str:
        whole, _, parts = found["number"].replace(",", ".").partition("/")
        number = float(found["minus"] + whole) / float(parts or 1)
        unit, after_unit = _known_part(found["unit"] or "")
        # "In" is a unit only where nothing follows it.
        unit = "" if unit == "in" and form_in_one_part[found.end() :] not in ("", " tall", " long", " wide") else unit
        by_sign, by_unit = _as_money(number, found["sign"] or ""), _as_money(number, unit) | _as_measure(number, unit)
        if not (readings := by_sign & by_unit or by_sign or by_unit):
            return found[0]
        quantities.append(frozenset(readings))
        after_number = found[0][found.end("number") - found.start() :]
        return ("" if by_sign else found["sign"] or "") + "#" + (after_unit if by_unit else after_number)

    form_in_one_part = _with_parts_added_up(form)
    rest = _QUANTITY.sub(take, form_in_one_part)
    return tuple(quantities), rest


def _with_parts_added_up(form: str) -> str:
    """Write "1 h 30 min" as "90 minute"."""
    position = 0
    while found := _TWO_PARTS.search(form, position):
        large, small = (next(iter(_units_named(name)), "") for name in (found[2], found[4]))
        small = "minute" if (large, found[4]) == ("hour", "m") else small
        if not small or _FOLLOWED_BY.get(large) != small:
            position = found.end(1)
            continue
        total = _registry().Quantity(int(found[1]), large).to(small).magnitude + float(found[3])
        form, position = f"{form[: found.start()]}{round(total, 9):.15g} {small}{form[found.end() :]}", found.start()
    return form


def _known_part(unit: str) -> tuple[str, str]:
    """Split "dollars per person" into the unit and the rest. All of "miles per hour" is a unit."""
    unit = re.sub(r"^([kmgtKMGT][bB])ps$", r"\1/s", unit)
    ratio = re.fullmatch(r"(.+?)(/| per )(.+)", unit)
    if ratio is None:
        return unit, ""
    is_known = all(_units_named(name.partition("^")[0]) for name in (ratio[1], ratio[3]))
    return (f"{ratio[1]}/{ratio[3]}", "") if is_known else (ratio[1], ratio[2] + ratio[3])


def _as_money(number: float, sign: str) -> set[Measure]:
    return {(code, f"{number:.15g}") for code in currencies_named(sign)} if sign else set()


def _as_measure(number: float, written: str) -> set[Measure]:
    expressions = ["/".join(parts) for parts in product(*map(_powers_named, written.split("/")))]
    # A temperature has an offset, so it can be neither squared nor divided.
    usable = (unit for unit in expressions if not ("degree" in unit and re.search(r"[*/]", unit)))
    in_base_units = (_registry().Quantity(number, unit).to_base_units() for unit in usable)
    return {(str(amount.units), f"{amount.magnitude:.9g}") for amount in in_base_units}


def _powers_named(written: str) -> list[str]:
    name, _, power = written.partition("^")
    return [f"{unit}**{power}" if power else unit for unit in _units_named(name)]


@lru_cache(maxsize=4096)
def _units_named(written: str) -> tuple[str, ...]:
    spelling = re.sub(r"fl\.? ?oz", "fl oz", written.replace("° ", "°"))
    for prefix, unit, _ in _registry().parse_unit_name(_SPELLINGS.get(spelling, spelling)) if written else ():
        is_metric = (unit in _METRIC or unit == "ampere_hour") and prefix in _PREFIXES
        if is_metric or (unit in _OTHERS and not prefix):
            return (prefix + unit, *filter(None, map(_MAY_ALSO_BE.get, {prefix + unit, spelling})))
    return ()


@cache
def _registry() -> Any:
    from pint import UnitRegistry  # Half a second, and few answers need it.

    return UnitRegistry()

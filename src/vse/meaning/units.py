"""Quantities with units, such as 250 ml, by what they amount to."""

import re
from functools import cache, lru_cache
from typing import Any, TypeAlias

from vse.meaning.money import currencies_named

Reading: TypeAlias = tuple[str, str]
"""A dimension or a currency, and so much of it in base units."""

# Pint knows far more, and would read "2 cats" as hundredths of a technical atmosphere.
_METRIC = "meter liter gram second watt volt ampere hertz byte bit joule calorie pascal newton ohm watt_hour".split()  # noqa: SIM905
_OTHERS = """inch foot yard mile pound ounce stone ton metric_ton gallon quart pint cup fluid_ounce tablespoon teaspoon
    minute hour day week month year degree_Celsius degree_Fahrenheit mile_per_hour kilometer_per_hour knot acre hectare
    bar pound_force_per_square_inch horsepower percent cubic_centimeter ampere_hour""".split()  # noqa: SIM905
_PREFIXES = ("", "nano", "micro", "milli", "centi", "deci", "kilo", "mega", "giga", "tera")
# Answers are compared in lower case, and people's own abbreviations are not always Pint's.
_SPELLINGS = {
    **{prefix + "b": f"{prefix.upper()}B" for prefix in "mgt"},
    **{"kb": "kB", "hz": "Hz", "khz": "kHz", "mhz": "MHz", "ghz": "GHz", "w": "W", "kw": "kW", "kwh": "kWh"},
    **{"v": "V", "kv": "kV", "mv": "mV", "ma": "mA", "mah": "mAh", "kj": "kJ", "kpa": "kPa", "kmh": "kph"},
    **{"°c": "degC", "°f": "degF", "degrees celsius": "degC", "degrees fahrenheit": "degF", "fl oz": "floz"},
    **{"fluid ounces": "floz", "miles per hour": "mph", "km/h": "kph", "%": "percent", "per cent": "percent"},
    **{"μg": "microgram", "μm": "micrometer", "ltr": "liter", "kilo": "kg", "kilos": "kg", "kgs": "kg"},
}
_MAY_ALSO_BE = {"ounce": "fluid_ounce", "ton": "metric_ton"}
_UNIT = r"degrees (?:celsius|fahrenheit)|fl\.? ?oz|fluid ounces|miles per hour|km/h|per cent|° ?[cf]|%|[^\W\d_]+"
_QUANTITY = re.compile(
    rf"(?<![\w.,/:^])(?P<minus>-?)(?:(?P<sign>[^\W\d_]{{0,2}}[$€£¥₹₩]|[a-z]{{3}} ?|rm ?)(?=\d))?"
    rf"(?P<number>\d{{1,15}}(?:\.\d{{1,15}}|,\d\d?|/[1-9]\d?)?)(?![\d/]|[.,:]\d)"
    rf"(?:[ -]?(?P<unit>(?:{_UNIT})(?:\^[23])?(?!\w)|[$€£¥₹₩]))?"
)


@lru_cache(maxsize=4096)
def quantities_in(form: str) -> tuple[tuple[frozenset[Reading], ...], str]:
    """For a canonical answer: what each of its quantities may be, and its text without them."""
    quantities = []

    def take(found: re.Match[str]) -> str:
        whole, _, parts = found["number"].replace(",", ".").partition("/")
        number = float(found["minus"] + whole) / float(parts or 1)
        # "In" is a unit only where nothing follows it.
        unit = "" if found["unit"] == "in" and found.end() < len(form) else found["unit"] or ""
        by_sign, by_unit = _as_money(number, found["sign"] or ""), _as_money(number, unit) | _as_measure(number, unit)
        if not (readings := by_sign & by_unit or by_sign or by_unit):
            return found[0]
        quantities.append(frozenset(readings))
        return (
            ("" if by_sign else found["sign"] or "")
            + "#"
            + ("" if by_unit else found[0][found.end("number") - found.start() :])
        )

    rest = _QUANTITY.sub(take, form)
    return tuple(quantities), rest


def _as_money(number: float, sign: str) -> set[Reading]:
    return {(code, f"{number:.15g}") for code in currencies_named(sign)} if sign else set()


def _as_measure(number: float, written: str) -> set[Reading]:
    name, _, power = written.partition("^")
    amounts = (_registry().Quantity(number, f"{unit}**{power}" if power else unit) for unit in _units_named(name))
    in_base_units = (each.to_base_units() for each in amounts if not (power and "degree" in str(each.units)))
    return {(str(each.units), f"{each.magnitude:.9g}") for each in in_base_units}


@lru_cache(maxsize=4096)
def _units_named(written: str) -> tuple[str, ...]:
    spelling = re.sub(r"fl\.? ?oz", "fl oz", written.replace("° ", "°"))
    for prefix, unit, _ in _registry().parse_unit_name(_SPELLINGS.get(spelling, spelling)) if written else ():
        if (unit in _METRIC or unit == "ampere_hour") and prefix in _PREFIXES:
            return (prefix + unit,)
        if unit in _OTHERS and not prefix:
            return (unit, *filter(None, [_MAY_ALSO_BE.get(unit)]))
    return ()


@cache
def _registry() -> Any:
    from pint import UnitRegistry  # Half a second, and few answers need it.

    return UnitRegistry()

import pytest
from babel.dates import format_date
from babel.numbers import format_currency
from hypothesis import given
from hypothesis import strategies as st

from tests.support.fakes import TableModel, comparer_with
from vse.evaluation.matching import match
from vse.meaning.dates import possible_dates
from vse.meaning.money import read_amount
from vse.meaning.wording import canonical, same_value

SAME = [
    *[("250 ml", "0.25 l"), ("2 kg", "2000 grams"), ("20°C", "68 °F"), ("1 hour", "60 minutes"), ("6 feet", "2 yards")],
    *[("$40", "40 dollars"), ("¥100", "100 yen"), ("USD 1,234.50", "1234.5 dollars"), ("50%", "50 percent")],
    *[(r"\boxed{\frac{1}{2}}", "0.5"), (r"\boxed{12}", "12"), (r"$\dfrac12$", "1/2"), ("1½", "1.5"), ("2³", "8")],
    *[(r"2\sqrt{3}", r"\sqrt{12}"), ("x²+2x+1", "(x+1)^2"), (r"3 \times 10^{2}", "300"), (r"\pi/2", "1.570796")],
    ("25 March 2024", "2024-03-25"),
]
DIFFERENT = [
    *[("250 ml", "250 l"), ("a 250ml bottle", "a 250 l bottle"), ("64 GB", "64 MB"), ("5 m²", "5 m")],
    *[("40 USD", "40 EUR"), ("$40", "€40"), ("40 dollars", "40 euros"), ("100 km/h", "100 mph")],
    *[(r"\sqrt{2}", "2"), ("2³", "23"), ("x^2", "2x"), (r"\frac{1}{3}", "0.3"), ("10^{-7}", "2*10^{-7}")],
    *[
        ("Shanghai", "Beijing"),
        ("Tokyo", "Kyoto"),
        ("Sprite", "Pepsi"),
        ("New York", "Los Angeles"),
        ("Chengdu", "Wuhan"),
    ],
]
FOR_THE_MODEL = [
    *[("Paris", "Paris, France"), ("Obama", "Barack Obama"), ("NYC", "New York"), ("smartphone", "cellphone")],
    *[("donut", "doughnut"), ("2 cats", "2 kittens"), ("2 in the box", "2 inside"), ("40", "40 dollars")],
]


def meanings(pair, relation):
    return len(comparer_with(TableModel(default=relation)).clusters([*pair] * 5))


@pytest.mark.parametrize("pair", SAME)
def test_one_value_is_one_meaning_whatever_the_model_says(pair):
    assert (meanings(pair, (0, 0, 1)), match(pair[0], pair[1:])) == (1, 1)


@pytest.mark.parametrize("pair", DIFFERENT)
def test_two_values_or_names_are_two_meanings_whatever_the_model_says(pair):
    assert (meanings(pair, (1, 0, 0)), match(pair[0], pair[1:])) == (2, 0)


@pytest.mark.parametrize("pair", FOR_THE_MODEL)
def test_what_no_rule_can_settle_is_left_to_the_model(pair):
    assert (meanings(pair, (1, 0, 0)), meanings(pair, (0, 0, 1))) == (1, 2)


@pytest.mark.parametrize(
    "text", ["9^{9^{9^{9}}}", "(" * 140 + "2^2" + ")" * 140 + "+", "__import__('os').abort()*1", "1/0"]
)
def test_a_formula_that_is_vast_or_code_has_no_value(text):
    assert not same_value(text, "4")


@given(st.text("0123456789 .,-/$€^{}()\\frac°%mlk", max_size=24), st.sampled_from([*SAME, *DIFFERENT]))
def test_any_text_can_be_compared_and_the_order_plays_no_part(text, pair):
    assert same_value(text, pair[0]) == same_value(pair[0], text)
    assert canonical(text) is not None


@given(
    # Babel drops some of the Swiss apostrophes from a billion on.
    st.decimals("-999999999.99", "999999999.99", places=2),
    st.sampled_from(["en_US", "en_IN", "de_DE", "fr_FR", "nl_NL", "de_CH", "pl_PL"]),
)
def test_an_amount_is_read_back_as_each_country_writes_it(value, locale):
    amount = read_amount(format_currency(value, "EUR", locale=locale))
    assert (amount.value, amount.currencies) == (value, {"EUR"})


@given(
    st.dates().filter(lambda day: day.year >= 1000),
    st.sampled_from(["en_US", "en_GB", "de", "fr", "es", "it", "nl", "pt"]),
)
def test_a_date_is_read_back_as_each_country_writes_it(day, locale):
    assert possible_dates(format_date(day, "long", locale)) == {day}
    assert day in possible_dates(format_date(day, "dd/MM/yyyy")) & possible_dates(format_date(day, "M/d/yyyy"))

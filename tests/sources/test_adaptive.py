import itertools

import pytest

import vse
from vse.sources.samples.adaptive import standard_error


def asked(photo, replies, **settings):
    samples, seen = iter(replies), []

    def model(image, prompt, temperature):
        seen.append(image.tobytes())
        return next(samples) if temperature else "cat"

    return vse.ask(photo, "What?", model=model, **{"distance": "exact", "method": "vse"} | settings), len(set(seen)) - 1


def test_the_jackknife_by_hand():
    # Without the odd view no pair differs; without either other, 4 of the 6 do.
    assert standard_error([["a", "A."], ["a", "a"], ["b", "b"]]) == pytest.approx(4 / 9)


def test_agreeing_views_stop_at_four(photo):
    result, views = asked(photo, itertools.repeat("cat"), adaptive=True)
    assert (result.views_used, views, result.samples_valid, result.uncertainty) == (4, 4, 8, 0)


def test_one_odd_view_calls_for_more(photo):
    result, views = asked(photo, itertools.chain(["dog", "dog"], itertools.repeat("cat")), adaptive=True)
    assert 4 < result.views_used == views < 10
    assert result.uncertainty == pytest.approx(2 * (1 / views) * (1 - 1 / views))


@pytest.mark.parametrize("most", [2, 6])
def test_views_without_answers_settle_nothing_and_the_limit_holds(photo, most):
    result, views = asked(photo, itertools.repeat(""), adaptive=True, views=most)
    assert (views, result.uncertainty) == (most, None)


def test_without_the_flag_the_method_is_the_papers(photo):
    result, views = asked(photo, itertools.repeat("cat"))
    assert (result.views_used, views, result.samples_valid) == (10, 10, 10)

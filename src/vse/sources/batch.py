"""The batch as a source: a value whose shape or size is rare for its field stands out, with no labels."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, median

from vse.answers.base.units import ValueToFind, kind_of_part
from vse.config.groups import PAGE, FieldProfile
from vse.meaning.spelling import squeezed
from vse.records.evidence import ANSWER, PrintedPages, PrintedText
from vse.records.units import Finding
from vse.sources.base.estimators import source
from vse.sources.base.evidence import Answer, NoScore, quoted
from vse.sources.page.index import index_of
from vse.sources.page.layout import Span

LEAST_ITEMS = 20
MAX_FIELDS, MAX_SHAPES, LONGEST_SHAPE = 500, 50, 12
NOTHING = "(nothing)"
COMMON = 0.3
"""A shape that this share of the other values have is not rare at all."""
OFTEN, LONGEST_CODE = 0.1, 40
MAX_LINES_FOR_LEFT_OVERS = 30
"""On a fuller page, some line has any shape by chance."""
USUAL_SPREADS, LEAST_SPREAD = 3, 0.15
_NEXT_SENTENCE = re.compile(r"[^\W\d]{4}[.!?] [^\W\d]")


def shape_of(stated: ValueToFind) -> str:
    """The runs of words and of digits in a value, the marks between them, and whether it has several sentences."""
    value = stated.value
    if not stated.has_value:
        return NOTHING
    if not isinstance(value, str):
        return (
            "negative"
            if isinstance(value, int | float) and value < 0
            else "truth"
            if isinstance(value, bool)
            else "number"
        )
    runs = re.sub(r"\d+", "9", re.sub(r"[^\W\d]+(?:[\s'’.,:;-]+[^\W\d]+)*", "a", value[:500].strip(" .")))
    return runs.replace(" ", "")[:LONGEST_SHAPE] + ("." if _NEXT_SENTENCE.search(value[:2000]) else "")


def _classes_in(shape: str) -> str:
    """Only whether it has letters, and whether digits."""
    return shape if shape in (NOTHING, "negative", "number", "truth") else "".join(sorted(set(shape) & {"a", "9"}))


def _size_of(stated: ValueToFind) -> float | None:
    """On a scale of logarithms: a text's length, or a number's magnitude."""
    if isinstance(value := stated.value, str):
        return math.log(len(value)) if stated.has_value else None
    return math.log(abs(value)) if isinstance(value, int | float) and value and not isinstance(value, bool) else None


def profile_of(items: Iterable[Sequence[Sequence[ValueToFind]]]) -> dict[str, FieldProfile]:
    """For each field that enough items have. An item is its answer and then its others. No value is kept."""
    shapes: dict[str, Counter[str]] = defaultdict(Counter)
    sizes: dict[str, list[float]] = defaultdict(list)
    differences: dict[str, list[bool]] = defaultdict(list)
    counts: Counter[str] = Counter()
    for values, *others in items:
        own = [(kind_of_part(stated.name), stated) for stated in values if stated.is_in_answer]
        counts.update({field for field, _ in own})
        read = [{(kind_of_part(stated.name), _letters(stated)) for stated in other} for other in others]
        for field, stated in own:
            shapes[field][shape_of(stated)] += 1
            sizes[field] += [] if (size := _size_of(stated)) is None else [size]
            differences[field] += [(field, _letters(stated)) not in other for other in read]
    fields = sorted(
        (field for field in counts if counts[field] >= LEAST_ITEMS), key=lambda field: (-counts[field], field)
    )
    return {
        field: _field_profile(shapes[field], sizes[field], differences[field]) for field in sorted(fields[:MAX_FIELDS])
    }


def _letters(stated: ValueToFind) -> str:
    return squeezed(str(stated.value).removesuffix(".0")) if stated.has_value else ""


def _field_profile(shapes: Counter[str], sizes: list[float], differences: list[bool]) -> FieldProfile:
    classes: Counter[str] = Counter()
    for shape, count in shapes.items():
        classes[_classes_in(shape)] += count
    middle = median(sizes or [0])
    return FieldProfile(
        shapes=dict(sorted(shapes.items(), key=lambda entry: (-entry[1], entry[0]))[:MAX_SHAPES]),
        classes=dict(sorted(classes.items())),
        size=round(middle, 3),
        spread=round(1.48 * median([abs(size - middle) for size in sizes] or [0]), 3),
        differing=round(fmean(differences or [0]), 3),
    )


@source("batch", needs=[ANSWER], formats=["json"], default=False, listed=False)
def against_the_batch(answer: Answer) -> Iterator[Finding]:
    """How rare a value's shape or size is among the other items' values for its field."""
    for stated in answer.stated if answer.settings.batch else ():
        if stated.is_in_answer and (profile := answer.settings.batch.get(kind_of_part(stated.name))):
            shape, total = shape_of(stated), sum(profile.classes.values())
            alike, of_class = profile.shapes.get(shape, 0), profile.classes.get(_classes_in(shape), 0)
            if shape == NOTHING and (line := _left_over(answer, profile)):
                text = f"No field has {quoted(line.text)}, which is shaped like this field's other values."
                yield Finding(units=[stated.name], signals={"left-over": 1}, text=text, place=line)
            if shape == NOTHING:
                signals, facts = {"rarely-empty": _rarity(alike, total, 1)}, [f"{alike} of {total} are empty"]
            else:
                spreads = abs((_size_of(stated) or profile.size) - profile.size) / max(profile.spread, LEAST_SPREAD)
                signals = {
                    "rare-shape": _rarity(alike, total),
                    "rare-characters": _rarity(of_class, total),
                    "rare-length" if isinstance(stated.value, str) else "rare-size": min(
                        1, max(0, spreads / USUAL_SPREADS - 0.5)
                    ),
                    "often-empty": min(1, 2 * profile.classes.get(NOTHING, 0) / total),
                }
                facts = [
                    f"{alike or 'few'} of {total} have this shape",
                    *(["few have this size"] if spreads > USUAL_SPREADS else []),
                ]
            commonest = max(profile.shapes.values()) / total
            if shape == NOTHING or profile.size < math.log(LONGEST_CODE):
                signals["no-usual-shape"] = max(0, 1 - 1.25 * commonest)
            else:  # Long texts such as addresses all differ, unless one shape is the rule.
                signals["rare-shape"] *= min(1, 2 * commonest)
            if answer.settings.others and profile.differing > OFTEN:
                signals["often-differs"] = profile.differing
                facts.append(f"{profile.differing:.0%} were read otherwise")
            if signals := {name: round(strength, 4) for name, strength in signals.items() if strength > 0.05}:
                text = f"Of this field's values in the batch, {' and '.join(facts)}."
                yield Finding(units=[stated.name], signals=signals, text=text)


def _left_over(answer: Answer, profile: FieldProfile) -> PrintedText | None:
    """A line with letters and digits in a shape that the field often has, and in which no value of the answer is."""
    try:
        index = index_of(answer.observed(PAGE, PrintedPages))
    except NoScore:
        return None
    if len(index.layout.lines) > MAX_LINES_FOR_LEFT_OVERS:
        return None
    found = (match for stated in answer.stated for match in index.finder.matches(stated.value)[:1])
    used = {span.line for match in found for span in match.spans}
    for number, line in enumerate(index.layout.lines):
        start = len(line.text) - len(line.text.lstrip("[( "))
        shape = shape_of(ValueToFind(line.text[start:]))
        if number not in used and _classes_in(shape) == "9a" and profile.shapes.get(shape, 0) > 1:
            return index.layout.place_of([Span(number, start, len(line.text))])
    return None


def _rarity(count: int, total: int, common: float = COMMON) -> float:
    """0 for what is common, and 1 for what under one in fifty share."""
    return min(1, max(0, math.log(common * total / max(count, 1)) / math.log(common * 50)))

"""Compare the answers to one question: by rule where a rule is sure, otherwise by the distance model."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from vse.config.groups import ScoringSettings
from vse.meaning.clusters import Cluster, hierarchical_clusters
from vse.meaning.contract import DEFAULT_CUTS, DistanceModel
from vse.meaning.names import name_different_things
from vse.meaning.short_forms import count_asked_for
from vse.meaning.values import compare_values
from vse.meaning.wording import canonical, surely_different, surely_same
from vse.records.arrays import Floats
from vse.records.evidence import Comparisons

ENTAILMENT, NEUTRAL, CONTRADICTION = range(3)
Relation = tuple[float, float, float]
SAME: Relation = (1.0, 0.0, 0.0)
DIFFERENT: Relation = (0.0, 0.0, 1.0)


class Comparer:
    """Asks the distance model about each distinct pair once, and does not load it if no pair needs it.

    A text among the `literals`, such as a choice or a number in a JSON answer, means the same only as itself.
    One among the `names` differs from any other with as many words and other letters, which a model would overlook.
    """

    def __init__(
        self,
        question: str,
        settings: ScoringSettings,
        get_model: Callable[[], DistanceModel],
        cached: Comparisons | None = None,
        literals: Iterable[str] = (),
        names: Iterable[str] = (),
    ) -> None:
        cached = cached or Comparisons()
        self._question = question
        self._settings = settings
        self._get_model = get_model
        self._literals = frozenset(literals)
        self._names = frozenset(map(canonical, names))
        self._known_pairs = {(cached.texts[i], cached.texts[j]): (e, n, c) for i, j, e, n, c in cached.pairs}
        self.shortened = cached.shortened
        self.cut = DEFAULT_CUTS[settings.distance] if settings.cut is None else settings.cut

    def relations(self, texts: Sequence[str], others: Sequence[str] | None = None) -> Floats:
        """Entailment, neutral and contradiction, with each text as premise and each of `others` as hypothesis."""
        rows = [self.form(text) for text in texts]
        columns = rows if others is None else [self.form(text) for text in others]
        row_places, column_places = _places(rows), _places(columns)
        known = {
            pair: self._by_rule(*pair) or self._known_pairs.get(pair) for pair in product(row_places, column_places)
        }
        if unknown := sorted(pair for pair, relation in known.items() if relation is None):
            compared = self._get_model().compare(self._question, unknown)
            self.shortened |= compared.shortened
            # Rounded as they are stored, so that a score from the cache equals a fresh one.
            for pair, (e, n, c) in zip(unknown, compared.relations.round(5).tolist(), strict=True):
                known[pair] = self._known_pairs[pair] = (e, n, c)
        table = np.array(list(known.values()), dtype=float).reshape(len(row_places), len(column_places), 3)
        return table[[row_places[row] for row in rows]][:, [column_places[column] for column in columns]]

    def distances(self, texts: Sequence[str], others: Sequence[str] | None = None) -> Floats:
        """From 0 for the same meaning to 1 for a different one. Symmetric."""
        forward = self.relations(texts, others)[..., ENTAILMENT]
        backward = forward if others is None else self.relations(others, texts)[..., ENTAILMENT]
        return np.asarray(1 - getattr(np, self._settings.nli_rule)([forward, backward.T], axis=0))

    def same_meaning(self, texts: Sequence[str], others: Sequence[str] | None = None) -> Floats:
        """1 where entailment is the likeliest label both ways or, for the other distances, within the cut."""
        if self._settings.distance != "nli":
            return (self.distances(texts, others) <= self.cut).astype(float)
        forward = self.relations(texts, others).argmax(axis=-1) == ENTAILMENT
        backward = forward if others is None else self.relations(others, texts).argmax(axis=-1) == ENTAILMENT
        return np.asarray(forward & backward.T, dtype=float)

    def clusters(self, texts: Sequence[str]) -> list[Cluster]:
        """Group the texts by meaning. Ties are broken by the texts themselves, so that their order plays no part."""
        counts = Counter(texts)
        forms = Counter(map(self.form, texts))
        order = sorted(
            range(len(texts)),
            key=lambda i: (-forms[self.form(texts[i])], self.form(texts[i]), -counts[texts[i]], texts[i]),
        )
        ordered = [texts[i] for i in order]
        found = hierarchical_clusters(
            self.distances(ordered), self._apart(ordered, ordered), self._settings.linkage, self.cut
        )
        return [Cluster(sorted(order[i] for i in match.members), order[match.prototype]) for match in found]

    def cluster_of(self, answer: str, texts: Sequence[str], clusters: list[Cluster]) -> Cluster | None:
        """The cluster that an outside answer belongs to, if any. The clusters stay as they are."""
        for cluster in clusters:
            if any(self.form(texts[member]) == self.form(answer) for member in cluster.members):
                return cluster
        distances = np.where(self._apart([answer], texts), np.inf, self.distances([answer], texts))[0]
        link = np.mean if self._settings.linkage == "average" else np.max
        nearest = min(clusters, key=lambda cluster: float(link(distances[cluster.members])))
        return nearest if link(distances[nearest.members]) <= self.cut else None

    def cache(self) -> Comparisons:
        texts = sorted({text for pair in self._known_pairs for text in pair})
        place = {text: index for index, text in enumerate(texts)}
        pairs = [
            (place[first], place[second], *relation) for (first, second), relation in sorted(self._known_pairs.items())
        ]
        return Comparisons(texts=texts, pairs=pairs, shortened=self.shortened)

    def is_literal(self, text: str) -> bool:
        return text in self._literals

    def form(self, text: str) -> str:
        """The same for texts that differ only in spelling."""
        return text if text in self._literals else canonical(text)

    def _by_rule(self, first: str, second: str) -> Relation | None:
        if first == second or (self._literals.isdisjoint((first, second)) and compare_values(first, second)):
            return SAME
        if self._settings.distance == "exact" or self._differ(first, second):
            return DIFFERENT
        return SAME if surely_same(first, second) else None

    def _differ(self, first: str, second: str) -> bool:
        if first in self._literals or second in self._literals:
            return first != second
        if first == second:
            return False
        if surely_different(first, second, multilingual=self._settings.multilingual):
            return True
        if self._counts_differ(first, second) or self._names_differ(first, second):
            return True
        # The words of other languages would all pass for names.
        is_for_a_model = self._settings.distance != "exact" and not self._settings.multilingual
        return is_for_a_model and not compare_values(first, second) and name_different_things(first, second)

    def _names_differ(self, first: str, second: str) -> bool:
        if self._names.isdisjoint((first, second)) or len(first.split()) != len(second.split()):
            return False
        return re.sub(r"\W", "", first) != re.sub(r"\W", "", second) and not compare_values(first, second)

    def _counts_differ(self, first: str, second: str) -> bool:
        """Whether one answer is a bare number, and the other gives another for the thing that was asked about."""
        number, other = (first, second) if first.isdecimal() else (second, first)
        return number.isdecimal() and count_asked_for(self._question, other) not in (None, number)

    def _apart(self, texts: Sequence[str], others: Sequence[str]) -> NDArray[np.bool_]:
        rows, columns = [self.form(text) for text in texts], [self.form(text) for text in others]
        row_places, column_places = _places(rows), _places(columns)
        table = np.array([[self._differ(row, column) for column in column_places] for row in row_places])
        return np.asarray(table[[row_places[row] for row in rows]][:, [column_places[column] for column in columns]])


def _places(forms: Sequence[str]) -> dict[str, int]:
    return {form: place for place, form in enumerate(dict.fromkeys(forms))}

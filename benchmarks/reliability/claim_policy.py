"""Policies on claims: the guarantee in simulations, and what calibration gives on real descriptions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from benchmarks.common import mean_with_interval, save
from benchmarks.detection.captions import gathered
from benchmarks.detection.mentions import mentions_in
from benchmarks.reliability import RESULTS
from vse.policy.fitting import choose
from vse.policy.labels import LabelledUnit

CONFIDENCE, REPEATS = 0.9, 500
POPULATION = 20_000
PHOTOGRAPHS_TO_LABEL = 20


@dataclass(frozen=True)
class World:
    """Each image has 3 to 40 claims and a difficulty that they share. Longer descriptions are of harder images."""

    usual_log_odds: float
    spread: float
    """Of the difficulty, in log-odds of being wrong."""
    share_fooled: float = 0
    """Of images about which every claim is wrong, and looks sound."""

    def images(self, count: int, random: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
        """The scores of each image's claims, and whether each is wrong."""
        drawn = []
        for difficulty, is_fooled in zip(
            random.normal(size=count), random.random(count) < self.share_fooled, strict=True
        ):
            claims = int(np.clip(round(18 + 8 * difficulty), 3, 40))
            wrong = random.random(claims) < expit(self.usual_log_odds + self.spread * difficulty)
            scores = random.normal(size=claims) + 2 * wrong + random.normal(scale=0.5)
            drawn.append((scores, wrong | is_fooled))
        return drawn


WORLDS = {
    "errors gather in hard images": World(-2, 1.5),
    "one image in twenty fools the checker": World(-2, 1.5, share_fooled=0.05),
    "one in five does, so that no threshold is valid": World(-4, 1, share_fooled=0.21),
}


def simulate(world: World, images: int, max_error: float, repeats: int) -> dict[str, np.ndarray]:
    random = np.random.default_rng(1)
    all_scores, all_wrong = map(np.concatenate, zip(*world.images(POPULATION, random), strict=True))
    outcomes = []
    for _ in range(repeats):
        units = [
            LabelledUnit(str(image), str(image), {"score": score}, is_wrong, f"object[{place}]")
            for image, (scores, wrong) in enumerate(world.images(images, random))
            for place, (score, is_wrong) in enumerate(zip(scores.tolist(), wrong.tolist(), strict=True))
        ]
        threshold = choose(units, ["score"], max_error, CONFIDENCE).threshold
        accepted = all_scores <= (-np.inf if threshold is None else threshold)
        outcomes.append((accepted.any() and all_wrong[accepted].mean() > max_error, accepted.mean()))
    return dict(zip(("broken", "coverage"), np.array(outcomes, dtype=float).T, strict=True))


def on_real_descriptions(rows: list[dict[str, Any]], max_error: float) -> dict[str, Any]:
    """Only claims that cover a mention have a label, so only those are calibrated on and can be rejected."""
    labelled = {
        row["id"]: [
            (claim, mention.is_invented)
            for mention in mentions_in(row["answer"], row["objects"])
            if (claim := mention.covering(row["claims"]))
        ]
        for row in rows
    }
    random, refused, kept, errors = np.random.default_rng(0), [], [], []
    for _ in range(REPEATS):
        chosen = random.permutation(sorted({row["image"] for row in rows}))[:PHOTOGRAPHS_TO_LABEL].tolist()
        units = [
            LabelledUnit(row["id"], image, {"score": claim.uncertainty}, is_invented, "object[0]")
            for image in chosen
            for row in rows
            if row["image"] == image
            for claim, is_invented in labelled[row["id"]]
        ]
        threshold = choose(units, ["score"], max_error, CONFIDENCE).threshold
        refused.append(threshold is None)
        if threshold is not None:
            others = [row for row in rows if row["image"] not in chosen]
            pairs = [(row["id"], *pair) for row in others for pair in labelled[row["id"]]]
            cut = {(key, claim.sentence) for key, claim, _ in pairs if claim.uncertainty > threshold}
            kept.append(1 - sum(end - start for _, (start, end) in cut) / sum(len(row["answer"]) for row in others))
            errors.append(np.mean([is_invented for _, claim, is_invented in pairs if claim.uncertainty <= threshold]))
    found = {"text kept": mean_with_interval(kept), "error": mean_with_interval(errors)} if kept else {}
    return {"refused": mean_with_interval(np.array(refused, dtype=float)), **found}


def main() -> None:
    simulated = {
        name: {
            images: {what: mean_with_interval(each) for what, each in simulate(world, images, 0.2, REPEATS).items()}
            for images in (100, 300)
        }
        for name, world in WORLDS.items()
    }
    rows = gathered()
    real = {max_error: on_real_descriptions(rows, max_error) for max_error in (0.2, 0.3)}
    save(RESULTS, "claim_policy", {"simulated": simulated, "real descriptions": real})


if __name__ == "__main__":
    main()

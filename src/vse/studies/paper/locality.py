"""Section 9: how far views and paraphrases move the embedding of an image with its question."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

from vse.answers.selection import read_settings
from vse.media.views import FEATURE_NOISE, REGION_NOISES, render, shrink_to
from vse.models.contract import Request
from vse.models.function_names import name_of
from vse.models.specs import DEFAULT_MAX_SIDE
from vse.records.arrays import Floats, pack_vector, unpack_vector
from vse.records.errors import InputError, one_line
from vse.sources.base.subject import Subject
from vse.sources.samples.rewording import reworded_prompts
from vse.studies.drawing import counted, finish
from vse.studies.estimates import column, mean
from vse.studies.findings import Findings
from vse.studies.formats import Row
from vse.studies.paper.options import check_size
from vse.studies.workspace import Workspace
from vse.views.plotting import BLUE, VERMILION

Embedder: TypeAlias = Callable[[Image.Image, str], ArrayLike]
KINDS = {"views": (BLUE, "o"), "paraphrases": (VERMILION, "^")}
MAPPED_ITEMS = 12


def study(workspace: Workspace, *, size: int = 8, embedder: str | Embedder | None = None) -> Findings:
    if workspace.settings.perturbation in (FEATURE_NOISE, *REGION_NOISES):
        raise InputError(
            f"locality perturbs the whole image's pixels, which {workspace.settings.perturbation} does not."
        )
    name, embed = _embedder(workspace, embedder)
    seen = workspace.gather([f"paraphrases:count={check_size(size)}"])
    workspace.free_memory()
    items: list[Row] = []
    shown: list[dict[str, Floats]] = []
    images = []
    for each in workspace.each(seen):
        if not (stored := workspace.measured(each, ("embeddings", name, size), partial(_embed_all, size, embed))):
            continue
        vectors = {kind: np.array([unpack_vector(text) for text in texts]) for kind, texts in stored.items()}
        shifts = {kind: cosine_distances(vectors["original"][0], vectors[kind]) for kind in KINDS}
        means = {f"shift_by_{kind}": float(values.mean()) for kind, values in shifts.items()}
        items.append({"id": each.item.id, **means, **{kind: values.tolist() for kind, values in shifts.items()}})
        images.append(each.image)
        if len(shown) < MAPPED_ITEMS:
            shown.append(vectors)
    workspace.note_left_out(len(seen) - len(items), "lack usable paraphrases or an image")
    by_views, by_text = (column(items, f"shift_by_{kind}") for kind in KINDS)
    views, text, gap = (mean(each, images) for each in (by_views, by_text, by_text - by_views))
    table = [views.row("shift by views"), text.row("shift by paraphrases"), gap.row("paraphrases minus views")]
    if not items:
        return Findings("No item has paraphrases to embed.", table, items, {"": None})
    sentence = (
        f"On {counted(len(items))}, paraphrases move the embedding by {text.value:.3f} and views by "
        f"{views.value:.3f}, a difference of {gap:+.3f}."
    )
    return Findings(sentence, table, items, {"": partial(_draw, items, shown)})


def cosine_distances(origin: Floats, others: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    return np.asarray(cdist([origin], others, "cosine")[0].clip(0, 2).round(8))


def _embedder(workspace: Workspace, given: Any) -> tuple[str, Callable[[Request], ArrayLike]]:
    if callable(given):
        return name_of(given), partial(_call, given, workspace.settings.max_side or DEFAULT_MAX_SIDE)
    if given is None:
        workspace.require_hidden_states("locality", "; give --embedder")
    other = {} if given is None else {"model": os.fspath(given), "revision": None, "base_url": None}
    # The compiled encoder takes views in 8 bits, and its rounding would count as their shift.
    settings = read_settings({**other, "plain_encoder": True}, base=workspace.settings.flat())
    return settings.model, lambda request: workspace.hidden_states(settings).embedding(request)


def _call(embedder: Embedder, max_side: int, request: Request) -> ArrayLike:
    if len(request.pictures) != 1:
        raise InputError(f"An embedder function takes one image, not {len(request.pictures)}.")
    image = render(request.pictures[0], shrink_to(request.pictures[0].pixels.size, max_side), request.view)
    try:
        return np.asarray(embedder(image, request.messages[-1].text), dtype=float).ravel()
    except Exception as error:
        raise InputError(f"The embedder raised {type(error).__name__}: {one_line(error)}") from error


def _embed_all(size: int, embed: Callable[[Request], ArrayLike], subject: Subject) -> dict[str, Any]:
    if not (prompts := reworded_prompts(subject, size).values()):
        return {}
    requests = {
        "original": [subject.request()],
        "paraphrases": [subject.request(prompt) for prompt in prompts],
        "views": [subject.request(view=subject.view(number)) for number in range(size)],
    }
    distinct = dict.fromkeys(request for group in requests.values() for request in group)
    vectors = {request: np.asarray(embed(request), dtype="<f4") for request in distinct}
    are_sound = all(np.isfinite(vector).all() and vector.any() for vector in vectors.values())
    if not are_sound or len({vector.shape for vector in vectors.values()}) > 1:
        raise InputError("The embedder must give vectors of one length, finite and not all zero.")
    return {kind: [pack_vector(vectors[request]) for request in requests[kind]] for kind in requests}


def _draw(items: Sequence[Row], shown: Sequence[dict[str, Floats]], figure: Figure) -> None:
    from sklearn.manifold import TSNE

    spread, plane = figure.subplots(1, 2)
    shifts = {kind: np.concatenate([row[kind] for row in items]) for kind in KINDS}
    edges = np.linspace(0, max(1e-6, *(shift.max() for shift in shifts.values())), 25).tolist()
    spread.hist(shifts["views"], edges, color=BLUE, alpha=0.5, label="views")
    spread.hist(shifts["paraphrases"], edges, histtype="step", color=VERMILION, hatch="///", label="paraphrases")
    spread.set(xlabel="Cosine distance from the original", ylabel="Views or paraphrases", title="Shift")
    spread.locator_params(axis="y", integer=True)

    kinds = np.array([kind for vectors in shown for kind, rows in vectors.items() for _ in rows])
    points = np.concatenate([rows for vectors in shown for rows in vectors.values()])
    places = TSNE(perplexity=min(30, (len(points) - 1) / 3), metric="cosine", init="random", random_state=0)
    flat = places.fit_transform(points)
    for kind, (colour, marker) in KINDS.items():
        plane.scatter(
            *flat[kinds == kind].T, s=24, color=colour, marker=marker, alpha=0.7, label=f"a {kind.removesuffix('s')}"
        )
    plane.scatter(*flat[kinds == "original"].T, s=70, color="black", marker="+", label="the original")
    plane.set(xlabel="t-SNE 1", ylabel="t-SNE 2", xticks=[], yticks=[], title=f"Embeddings of {counted(len(shown))}")
    finish(figure, f"How far views and paraphrases move the embedding: {counted(len(items))}")

"""A plug-in as a user of the release would write it. Loaded with --plugin; importing it registers its methods."""

import vse


@vse.probe("hinted", calls=lambda settings: 2 * settings.views)
def hinted(subject, *, hint="Look again."):
    """Words in front of the usual prompt, which must leave it held to the choices or the schema."""
    prompt = f"{hint} {subject.prompt()}"
    return [subject.request(prompt, view=subject.view(number), samples=2) for number in range(subject.settings.views)]


@vse.probe("masked", calls="views")
def masked(subject):
    views = (subject.view(number, "mask", 0.5) for number in range(subject.settings.views))
    return [subject.request(view=view, temperature=subject.settings.temperature / 2) for view in views]


@vse.probe("challenged", calls=1, needs=["answer"])
def challenged(subject):
    answer = subject.samples("answer")[0].text
    limit = subject.settings.max_tokens + 1
    return [subject.request(subject.prompt(), answer, "Are you sure?", system="Be honest.", max_tokens=limit)]


@vse.probe("plausible", calls=2, needs=["challenged"], asks="helper")
def plausible(subject):
    reply = subject.samples("challenged")[0].text
    return [subject.request(f"Is {reply} a likely answer to this? {subject.question}", samples=2)]


@vse.estimator("hinted-doubt", needs=["hinted", "distance"], range="0 to 1", variants=["power=2"])
def hinted_doubt(evidence, *, power=1):
    """The mean distance from the answer, view by view."""
    by_view = [[sample.text for sample in samples] for samples in evidence.by_view("hinted").values()]
    return (sum(evidence.distances([evidence.answer.text], texts).mean() for texts in by_view) / len(by_view)) ** power


@vse.estimator("masked-spread", needs=["masked", "hinted:hint=Squint.", "distance"])
def masked_spread(evidence):
    """Every way of comparing texts, in one number."""
    texts = evidence.texts("masked") + evidence.texts("hinted:hint=Squint.")
    heaviest = evidence.clusters(texts)[0]
    contradiction = evidence.relations(texts, [texts[heaviest.prototype]])[..., 2].mean()
    return len(heaviest.members) + contradiction + evidence.same_meaning(texts).mean() / 10


@vse.estimator("second-thoughts", needs=["challenged", "plausible", "token-probabilities"])
def second_thoughts(evidence):
    """Every part of a sample, in one number."""
    agreeing = sum(each.status == "ok" and each.text == "Yes" for each in evidence.all_samples("plausible"))
    reply = evidence.samples("challenged")[0]
    return len(evidence.question) + agreeing + sum(reply.entropies) - sum(reply.logprobs)


@vse.estimator("faulty", needs=[])
def faulty(evidence):
    """Must get a null score, and cost the others nothing."""
    raise ZeroDivisionError

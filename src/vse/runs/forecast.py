"""What a run will cost, for `--dry-run`. It asks no model."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import fmean

from vse.answers.selection import format_of, own_format
from vse.media.documents import open_pages, sources_of
from vse.models.backends import capabilities_of
from vse.models.hosted.profiles import expected_profile
from vse.models.roles import sees_images
from vse.models.specs import HostedSpec, LocalSpec
from vse.models.token_counts import image_tokens, text_tokens
from vse.pipeline.plan import Plan
from vse.records.errors import InputError
from vse.records.evidence import Item
from vse.sources.base.probes import ExpectedCost, most_calls, probe_named

ITEMS_TO_OPEN = 20


@dataclass
class Forecast:
    """Retries are not counted."""

    items: int
    calls: Counter[str] = field(default_factory=Counter)
    """The most that there can be, by role."""
    requests: float = 0
    prompt_tokens: float = 0
    most_completion_tokens: int = 0


def forecast(plan: Plan, due: Sequence[tuple[Item, Sequence[str]]]) -> Forecast:
    """For items that each lack some probes."""
    found, for_images = Forecast(len(due)), _image_tokens(plan, [item for item, _ in due])
    for item, missing in due:
        settings = plan.settings.for_item(own_format(item))
        for_text = text_tokens(
            item.question + format_of(settings.format_options).closing(item.question, settings.instruction)
        )
        for name in missing:
            for role, calls in most_calls([name], settings, item.answer).items():
                requests, prompts = _requests_and_prompts(plan, name, calls)
                found.calls[role] += calls
                found.requests += requests
                found.prompt_tokens += prompts * (for_images.get(role, 0) + for_text)
                found.most_completion_tokens += calls * settings.max_tokens
    return found


def _requests_and_prompts(plan: Plan, probe: str, most: int) -> tuple[float, float]:
    """The requests and the prompts to expect. A local model reads the prompt of several samples once."""
    entry = probe_named(probe)
    if (spec := plan.models.get(entry.asks)) is None:
        return 0, 0
    usual = entry.expected_cost(plan.settings, capabilities_of(spec)) if entry.expected_cost else ExpectedCost()
    calls = most * usual.share
    if isinstance(spec, HostedSpec) and expected_profile(spec).draws_together(spec.extra_body):
        return calls / usual.calls_per_prompt, calls / usual.calls_per_prompt
    return calls, calls / usual.calls_per_prompt if isinstance(spec, LocalSpec) else calls


def _image_tokens(plan: Plan, items: Sequence[Item]) -> dict[str, float]:
    """By role, the mean for a few items from all over the list."""
    counts: dict[str, list[int]] = {
        wave.role: [] for wave in plan.waves if wave.role in plan.models and sees_images(wave.role)
    }
    for item in items[:: max(1, len(items) // ITEMS_TO_OPEN)][:ITEMS_TO_OPEN] if counts else ():
        with suppress(InputError):
            pictures = open_pages(sources_of(item))
            for role, own in counts.items():
                own.append(sum(image_tokens(plan.models[role], picture) for picture in pictures))
    return {role: fmean(own or [0]) for role, own in counts.items()}

"""What a run will cost, for `--dry-run`. It asks no model."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import fmean

from vse.answers.selection import format_of, own_format
from vse.core.errors import InputError
from vse.core.records import Item
from vse.media.documents import open_pages, sources_of
from vse.media.views import Size
from vse.methods.base.probes import most_calls, probe_named
from vse.models.backends import capabilities_of
from vse.models.hosted.profiles import expected_profile
from vse.models.roles import sees_images
from vse.models.specs import HostedSpec, LocalSpec
from vse.models.token_counts import image_tokens, text_tokens
from vse.pipeline.plan import Plan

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
    found, sizes = Forecast(len(due)), _sizes_of_some([item for item, _ in due])
    for_images = {
        role: fmean(sum(image_tokens(spec, size) for size in of_item) for of_item in sizes) * sees_images(role)
        for role, spec in plan.models.items()
    }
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
                found.prompt_tokens += prompts * (for_images[role] + for_text)
                found.most_completion_tokens += calls * settings.max_tokens
    return found


def _requests_and_prompts(plan: Plan, probe: str, most: int) -> tuple[float, float]:
    """A local model counts each sample as a request, but reads their prompt once."""
    entry = probe_named(probe)
    spec = plan.models[entry.asks]
    usual = entry.usual(plan.settings, capabilities_of(spec))
    calls = most * usual.share
    if isinstance(spec, HostedSpec) and expected_profile(spec).draws_together(spec.extra_body):
        return calls / usual.calls_a_prompt, calls / usual.calls_a_prompt
    return calls, calls / usual.calls_a_prompt if isinstance(spec, LocalSpec) else calls


def _sizes_of_some(items: Sequence[Item]) -> list[list[Size]]:
    """The pages of a few items from all over the list. One item with no page, if none of them opens."""
    sizes = []
    for item in items[:: max(1, len(items) // ITEMS_TO_OPEN)][:ITEMS_TO_OPEN]:
        with suppress(InputError):
            sizes.append([page.pixels.size for page in open_pages(sources_of(item))])
    return sizes or [[]]

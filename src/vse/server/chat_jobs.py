"""Work out how a chat request is scored: under which plan, and whether the policy covers it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import JsonValue

from vse.answers.selection import JSON_WITH_NO_SCHEMA, format_shown_by
from vse.config.groups import VISION
from vse.models.capabilities import Capability
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.plan import Plan, Stage
from vse.records.errors import InputError, NoAnswerError, one_line
from vse.records.evidence import ANSWER, ANY_QUESTION, Draws, Notice, Sample
from vse.runs.chat_context import ChatContext
from vse.runs.recording import Original
from vse.server.chat_request import MAX_SAMPLE_TOKENS, ChatRequest
from vse.server.conversation import Conversation, Turn
from vse.server.errors import FieldError
from vse.server.model_reply import ModelReply
from vse.server.worker import Job, gather_evidence
from vse.sources.base.estimators import TOKEN_PROBABILITIES, sources_joined_by
from vse.sources.defaults import CASCADE

ANY_MODEL = (None, "", "any")
"""What a request may call the server's own model."""
CHARACTERS_PER_TOKEN = 3


class ChatJobs:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._instruction, self._fitted_context = ChatContext.split_from(plan.settings.instruction)
        # A policy from recorded traffic has no instruction: its requests were put as applications wrote them.
        self._asks_as_in_a_run = plan.policy is not None and bool(self._instruction)

    def for_asking(self, request: ChatRequest) -> Job:
        """For a request that the server's own model is to answer. Raises `InputError`."""
        if self._asks_as_in_a_run and request.token_limit:
            self.plan.varied(max_tokens=request.token_limit)  # Refuses any but the policy's.
        plan = self._in_format(request.schema_beside(self.plan.settings.flat()["schema"]))
        return self._job(request, plan, request.token_limit or plan.settings.max_tokens, {})

    def for_reply(self, request: ChatRequest, reply: ModelReply) -> Job:
        """For the answer that a hosted model gave to the request. Raises `VseError` to say why it cannot be scored."""
        answer = reply.as_sample(_answer_in(reply, request))
        if not answer.valid:
            raise NoAnswerError(f"The model gave no answer: {(answer.problem or answer.status).rstrip('.')}.")
        schema = request.schema_beside(self.plan.settings.flat()["schema"])
        if schema is None and not self.plan.settings.format_options:
            schema = format_shown_by([answer.text]).get("schema")
        plan, caveats = self._in_format(schema), self._caveats(request, reply, answer)
        # Samples get room for twice the answer, since one that is cut off would seem to disagree.
        used = max(reply.usage.completion_tokens // reply.choices, len(answer.text) // CHARACTERS_PER_TOKEN)
        limit = request.token_limit or min(max(plan.settings.max_tokens, 2 * used), MAX_SAMPLE_TOKENS)
        job = self._job(request, plan, limit, {"response_id": reply.id and one_line(reply.id, 200)})
        gather = partial(_gather_beside, answer, [*caveats, *self._instruction_caveat(request)], request.stop_texts)
        is_other_model = any(caveat.code == "other-model" for caveat in caveats)
        return replace(job, gather=gather, original=None if is_other_model else job.original)

    def _in_format(self, schema: dict[str, Any] | None) -> Plan:
        takes_any_json = self.plan.policy is not None and self.plan.settings.format_options == JSON_WITH_NO_SCHEMA
        return self.plan if schema is None or takes_any_json else self.plan.varied(schema=schema)

    def _job(self, request: ChatRequest, plan: Plan, max_tokens: int, columns: dict[str, JsonValue]) -> Job:
        turns = request.turns()
        system = "\n".join(turn.text for turn in turns if turn.role == "system")
        earlier = [turn for turn in turns[:-1] if turn.role != "system"]
        context = ChatContext.of(system, has_earlier_turns=bool(earlier))
        if plan.policy is not None and (misfit := self._fitted_context.misfit(context)):
            raise FieldError("messages", f"the server's policy was fitted with {misfit}")
        question = self._question(turns, plan)
        own: dict[str, Any] = {"instruction": self._instruction}
        if self._asks_as_in_a_run:
            turns[-1] = Turn(turns[-1].role, [*turns[-1].images, question])
        else:
            own["max_tokens"] = max_tokens
        own |= {} if request.seed is None else {"seed": request.seed}
        conversation = Conversation(turns, question)
        columns |= {"system_prompt": system, "earlier_turns": "\n".join(f"{t.role}: {t.text}" for t in earlier)}
        columns = {name: value for name, value in columns.items() if value}
        return Job(
            replace(plan, settings=plan.settings.model_copy(update=own)),
            conversation.open,
            conversation.pixels,
            original=Original(plan.settings, conversation.images, context, columns),
        )

    def _question(self, turns: Sequence[Turn], plan: Plan) -> str:
        """The last turn's text. An image that comes alone is about what was said before it."""
        texts = (turn.text for turn in reversed(turns) if turn.role != "assistant" and turn.text.strip())
        question = next(texts, ANY_QUESTION if plan.answer_format.is_read_from_pages else "")
        if self._instruction and question.strip() != self._instruction:  # The samples' prompt will end with it anyway.
            return question.rstrip().removesuffix(self._instruction).rstrip()
        return question

    def _caveats(self, request: ChatRequest, reply: ModelReply, answer: Sample) -> list[Notice]:
        """Each would void a policy's guarantee, so under one they raise."""
        ours, caveats = self.plan.settings.model, {}
        if request.model not in (*ANY_MODEL, ours) and reply.model not in (None, ours):
            caveats["other-model"] = f"The reply is from {one_line(reply.model, 100)}, and the samples from {ours}."
        if reply.choices > 1:
            caveats["several-choices"] = f"Only the first of the {reply.choices} choices is checked."
        if self.plan.policy is not None and (caveats or answer.status == "truncated"):
            raise InputError(f"The policy cannot judge it. {next(iter(caveats.values()), 'The reply was cut off.')}")
        return [Notice(code=code, message=message) for code, message in caveats.items()]

    def _instruction_caveat(self, request: ChatRequest) -> list[Notice]:
        was_drawn_so = self._asks_as_in_a_run and not self.plan.settings.answers_given
        if not was_drawn_so or self._instruction in request.turns()[-1].text:
            return []
        message = (
            f"The policy was fitted on answers to prompts that end with {one_line(self._instruction, 100)!r}, and this "
            "one does not. Its guarantee may not hold; calibrate on a run from --record."
        )
        return [Notice(code="policy-other-prompt", message=message)]


def _answer_in(reply: ModelReply, request: ChatRequest) -> str:
    """The reply's text, or the arguments of the one call that the request forced."""
    if reply.problem:
        raise NoAnswerError(f"There is no answer to check: {reply.problem}.")
    if not reply.calls:
        return reply.text
    if request.forced is None or [call.name for call in reply.calls] != [request.forced.name]:
        raise NoAnswerError("The model chose to call a tool. Only one call that the request forces is checked.")
    return reply.calls[0].arguments


def _gather_beside(answer: Sample, notices: list[Notice], stops: Sequence[str], driver: Driver, case: Case) -> None:
    """Gather the evidence about an answer that the application already has."""
    plan = driver.plan
    answer = plan.answer_format.checked(answer, case.question, is_under_test=True)
    if not answer.valid:
        raise NoAnswerError(f"The answer cannot be checked: {answer.problem}.")
    asked_again = _greedy_answer(driver, case) if _reads_the_answers_tokens(driver) else Draws(samples=[])
    case.evidence[ANSWER] = Draws(
        samples=[_with_token_statistics(answer, asked_again.samples)],
        constrained=plan.answer_format.validates_replies,
        usage=asked_again.usage,
        notices=notices,
    )
    gather_evidence(driver, case)
    # As in the reply, and in a run: a sample ends at a stop text, and an answer has token probabilities.
    own = [
        case.evidence[name]
        for wave in plan.waves
        if wave.role == VISION
        for name in wave.probes
        if name in case.evidence
    ]
    for draws in own:
        if not draws.scored and not draws.topics:
            draws.samples = [_until_a_stop(sample, stops) for sample in draws.samples]
    if not any(notice.code == "other-model" for notice in notices):
        of_clean_image = [sample for draws in own if not draws.scored for sample in draws.by_view().get(None, ())]
        case.evidence[ANSWER].samples = [_with_token_statistics(answer, of_clean_image)]


def _reads_the_answers_tokens(driver: Driver) -> bool:
    plan = driver.plan
    sources = [source for method in plan.methods for source in (method, *sources_joined_by(method, plan.settings))]
    is_wanted = plan.settings.method == CASCADE or any(TOKEN_PROBABILITIES in source.needs for source in sources)
    can_give = Capability.TOKEN_PROBABILITIES in driver.pool.model(VISION, plan.models[VISION]).capabilities
    return is_wanted and can_give and not plan.settings.answers_given


def _greedy_answer(driver: Driver, case: Case) -> Draws:
    """An application's reply seldom has token probabilities. The same words, asked for again, bring them."""
    (asked,) = driver.process([Case(case.question, chat=case.chat)], Stage((ANSWER,), scores=False))
    return asked.evidence.get(ANSWER, Draws(samples=[]))


def _with_token_statistics(answer: Sample, samples: Sequence[Sample]) -> Sample:
    for sample in samples:
        if sample.logprobs and (sample.text, sample.status, sample.raw is None) == (answer.text, answer.status, True):
            return answer.model_copy(update=sample.model_dump(include={"logprobs", "entropies", "tokens"}))
    return answer


def _until_a_stop(sample: Sample, stops: Sequence[str]) -> Sample:
    ends = [end for stop in stops if (end := sample.text.find(stop)) > 0]
    return Sample(text=sample.text[: min(ends)].strip()) if ends and sample.valid else sample

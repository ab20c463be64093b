"""Answer chat requests with a model on this machine."""

from dataclasses import dataclass, replace

from fastapi import Response

from vse.pipeline.case import Case
from vse.records.evidence import ANSWER
from vse.records.results import Assessment
from vse.server.chat_request import ChatRequest
from vse.server.dialects import Dialect
from vse.server.judge import Judge
from vse.server.mode import NOT_SAMPLED, SCORED_LATER, Mode
from vse.server.outcome import Outcome, score_headers
from vse.server.reports import Report
from vse.server.shadow import ShadowQueue
from vse.server.worker import Job


@dataclass(frozen=True)
class LocalChat:
    judge: Judge
    mode: Mode
    queue: ShadowQueue

    def reply(self, dialect: Dialect, request: ChatRequest, report: Report) -> Response:
        """Blocks until the reply is ready."""
        notices, job = request.check_other_fields(), self.judge.jobs.for_asking(request)
        is_picked = self.mode.picks()
        if is_picked and not self.mode.is_shadow:
            with self.judge.worker.assessed(job) as (case, result):
                report.finish(result)
        else:
            case, result = self._answer_alone(job, report, is_scored_later=is_picked)
        result.warnings += notices
        is_withheld = self.mode.refuses and bool(result.abstain)
        response = dialect.write(
            Outcome(
                result,
                job.plan.settings.model,
                result.usage,
                is_stream=bool(request.stream),
                streams_usage=bool(request.stream_options and request.stream_options.include_usage),
                is_cut_off=not is_withheld and case.answer is not None and case.answer.status == "truncated",
                is_withheld=is_withheld,
                called=request.forced.name if request.forced and not is_withheld else None,
            )
        )
        response.headers.update(score_headers(result))
        return response

    def _answer_alone(self, job: Job, report: Report, *, is_scored_later: bool) -> tuple[Case, Assessment]:
        case = self.judge.worker.answered(job)
        answer = case.evidence[ANSWER]
        result = self.judge.unchecked(SCORED_LATER if is_scored_later else NOT_SAMPLED, answer.samples[0].text)
        result.usage = answer.usage
        if is_scored_later:
            result.abstain = None
            rest = replace(job, open=lambda: replace(job.open(), evidence={ANSWER: answer}, seconds=case.seconds))
            size = sum(map(len, job.original.images if job.original else ()))
            self.queue.submit(lambda: self.judge.result_of(lambda: rest), size, report)
        else:
            report.finish(result)
        return case, result

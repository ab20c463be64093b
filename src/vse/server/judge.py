"""Give each chat reply a result, and never an error."""

import logging
from collections.abc import Callable

from pydantic import ValidationError

from vse.records.errors import ModelError, VseError, first_problem
from vse.records.results import Assessment
from vse.server.chat_jobs import ChatJobs
from vse.server.keeper import Warnings
from vse.server.outcome import unchecked
from vse.server.worker import Job, Worker

logger = logging.getLogger(__name__)


class Judge:
    def __init__(self, jobs: ChatJobs, worker: Worker) -> None:
        self.jobs, self.worker, self._warnings = jobs, worker, Warnings()

    def unchecked(self, reason: str, answer: str | None = None, *, is_about_an_image: bool = True) -> Assessment:
        """A policy accepts no answer about an image that it could not judge."""
        abstain = True if self.jobs.plan.policy is not None and is_about_an_image else None
        return unchecked(reason, self.jobs.plan.methods[0].name, answer=answer, abstain=abstain)

    def result_of(self, make_job: Callable[[], Job]) -> Assessment:
        """Blocks. Whatever goes wrong becomes the reason of an unchecked result."""
        try:
            with self.worker.assessed(make_job()) as (_, result):
                return result
        except ValidationError as error:
            return self.unchecked(f"The request holds what this server cannot put again ({first_problem(error)}).")
        except VseError as error:
            if isinstance(error, ModelError):
                self._warnings.give(f"Replies go unchecked. {error}")
            return self.unchecked(str(error))
        except Exception:
            logger.exception("Scoring a reply failed.")
            return self.unchecked("Scoring failed; the server's log says why.")

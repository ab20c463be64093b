"""One set of options serves three jobs, each with a plan of its own."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from vse.core.errors import InputError
from vse.models.served_name import served_name
from vse.pipeline.case import Case
from vse.pipeline.plan import Plan, plan_from_options
from vse.policy.policy import as_policy


class Plans:
    """Options may suit only one job, as a policy for given answers does. The others then raise when they are used."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        policy = None if options.get("policy") is None else as_policy(options["policy"])
        self._options = {**options, "policy": policy} | ({"model": name} if (name := served_name(options)) else {})
        is_for_checking = policy is not None and policy.scope.settings.get("answers_given")
        self.first = self.for_checking if is_for_checking else self._first_that_works()
        """The plan for asking or, if the options do not suit that, the one for checking."""

    @cached_property
    def for_asking(self) -> Plan:
        return plan_from_options(self._options)

    @cached_property
    def for_checking(self) -> Plan:
        return plan_from_options(self._options, answers_given=True)

    @cached_property
    def for_samples(self) -> Plan:
        """Given samples come with no image, so no witness can look at one, no page can be read and no view be added."""
        if not any(map(self._options.get, ("witness", "ocr", "cascade"))):
            return self.for_asking
        return plan_from_options({**self._options, "witness": None, "ocr": False, "cascade": False})

    def for_scoring(self, case: Case) -> Plan:
        """With no answer under test, `auto` can only compare the samples with each other, as the paper does."""
        plan = self.for_samples
        is_left_to_samples = case.answer is None and plan.has_picked_method and not plan.answer_format.own_method
        return self._for_samples_alone if is_left_to_samples else plan

    @cached_property
    def _for_samples_alone(self) -> Plan:
        return self.for_samples.varied(method="vse")

    def _first_that_works(self) -> Plan:
        try:
            return self.for_asking
        except InputError:
            with suppress(InputError):
                return self.for_checking
            raise

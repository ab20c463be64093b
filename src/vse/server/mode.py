"""What the server does with the chat traffic that it sees."""

import random
from dataclasses import dataclass

NOT_SAMPLED = "The request is not among those that --sample-rate picked."
SCORED_LATER = "Under --shadow, a reply is scored after it is sent."


@dataclass(frozen=True)
class Mode:
    refuses: bool = False
    """Whether an answer that the policy does not accept is withheld."""
    is_shadow: bool = False
    sample_rate: float = 1
    streams_early: bool = False
    """Whether a stream's text goes out before its result is known."""

    def picks(self) -> bool:
        """Whether to score the next request."""
        return random.random() < self.sample_rate

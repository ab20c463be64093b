"""What a model may be able to do, beyond writing a reply."""

from enum import StrEnum
from typing import TypeAlias


class Capability(StrEnum):
    TOKEN_PROBABILITIES = "token-probabilities"
    CONTINUATIONS = "continuations"
    """It can give the token probabilities of a reply that it did not write."""
    HIDDEN_STATES = "hidden-states"
    CONSTRAINTS = "constraints"
    """It can be held to choices or a schema while it writes."""

    @property
    def lack(self) -> str:
        """What to say of a model that does not have it."""
        return {
            Capability.TOKEN_PROBABILITIES: "gives no token probabilities",
            Capability.CONTINUATIONS: "cannot score a given continuation",
            Capability.HIDDEN_STATES: "does not show its hidden states",
            Capability.CONSTRAINTS: "cannot be held to choices or a schema",
        }[self]


Capabilities: TypeAlias = frozenset[Capability]

"""Tools in a chat request. A request that forces one is answered as a call to it, scored by field."""

from typing import Literal

from pydantic import JsonValue

from vse.server.body import Body
from vse.server.errors import FieldError


class Function(Body):
    """A function that the model may be made to call."""

    name: str
    """What the call will name."""
    description: str | None = None
    """The model gets it with the parameters."""
    parameters: dict[str, JsonValue] | None = None
    """The JSON Schema that the answer follows."""


class Tool(Body):
    """A function, as an entry of tools or as the tool_choice."""

    type: Literal["function"]
    """Only functions are supported."""
    function: Function
    """In a tool_choice, only its name counts."""


class CalledFunction(Body):
    """What an earlier call named and was given."""

    name: str
    """The function's name."""
    arguments: str
    """As JSON text."""


class ToolCall(Body):
    """A call that the assistant made earlier in the conversation."""

    id: str | None = None
    """What the message with its result refers to."""
    function: CalledFunction
    """The function and its arguments."""


ToolChoice = Literal["none", "auto", "required"] | Tool


def forced_function(tools: list[Tool], choice: ToolChoice | None) -> Function | None:
    """The one function that the model has to call, if there is one."""
    if isinstance(choice, Tool):
        named = [tool.function for tool in tools if tool.function.name == choice.function.name]
        if not named:
            raise FieldError("tool_choice", "it names none of the tools")
        return named[0]
    return tools[0].function if choice == "required" and len(tools) == 1 else None


def may_choose(tools: list[Tool], choice: ToolChoice | None, *, has_results: bool) -> bool:
    """Whether the request expects the model to pick a tool. Once a tool has answered, text will do."""
    return choice == "required" or (bool(tools) and choice != "none" and not has_results)

"""A program that uses the `openai` client in many ways, and knows nothing of what may stand in front of its model."""

import openai

from tests.server.serving import picture, png, user

COLOUR = {"type": "object", "properties": {"colour": {"enum": ["red", "green"]}}, "required": ["colour"]}
TOOLS = [{"type": "function", "function": {"name": "note", "parameters": COLOUR}}]


def requests(model):
    """By name. Each is greedy or has a seed, so that a real model repeats itself."""
    image = picture(png((220, 20, 20), (64, 64)))
    asked = user(image, "What color is it? Answer in one word.")
    earlier = [{"role": "system", "content": "Be terse."}, asked, {"role": "assistant", "content": "Red."}]
    usual = {"model": model, "messages": [asked], "temperature": 0, "max_tokens": 6}
    own = {
        "text alone": {"messages": [{"role": "user", "content": "Name a fruit."}]},
        "an image alone": {"messages": [user(image)]},
        "an image and a question": {},
        "a temperature": {"temperature": 1.3, "seed": 5},
        "several turns": {"messages": [*earlier, user("Is it a warm color?")]},
        "free tools": {"tools": TOOLS},
        "stop": {"messages": [user(image, "Describe it.")], "stop": [" is", " a"]},
        "n": {"n": 2},
        "logprobs": {"logprobs": True, "top_logprobs": 2},
        "streaming": {"stream": True, "stream_options": {"include_usage": True}},
        "streaming text": {"messages": [{"role": "user", "content": "Name a fruit."}], "stream": True},
        "JSON": {
            "response_format": {"type": "json_schema", "json_schema": {"name": "c", "schema": COLOUR}},
            "max_tokens": 24,
        },
        "an error": {"top_logprobs": 2},
    }
    return {name: usual | fields for name, fields in own.items()}


def reply_to(client, request):
    """All that the program gets, as data, and our result apart from it."""
    try:
        reply = client.chat.completions.create(**request)
    except openai.APIStatusError as error:
        return [{"status": error.status_code, "body": error.response.text}], None
    parts = [part.to_dict() for part in (reply if request.get("stream") else [reply])]
    return parts, [part.pop("uncertainty", None) for part in parts][-1]

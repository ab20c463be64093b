"""Stands for your own program, which knows nothing of vse. Try: python application.py BASE_URL IMAGE_OR_FOLDER"""

import base64
import mimetypes
import sys
from pathlib import Path

from openai import OpenAI

client, place = OpenAI(base_url=sys.argv[1], api_key="unused"), Path(sys.argv[2])
for path in sorted(place.glob("*.png")) if place.is_dir() else [place]:
    url = f"data:{mimetypes.guess_type(path)[0]};base64,{base64.b64encode(path.read_bytes()).decode()}"
    content = [
        {"type": "image_url", "image_url": {"url": url}},
        {"type": "text", "text": "How many bottles are there? Answer with a number."},
    ]
    reply = client.chat.completions.create(model="any", messages=[{"role": "user", "content": content}])
    print(path.name, reply.choices[0].message.content or reply.choices[0].message.refusal)

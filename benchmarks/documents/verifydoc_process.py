"""Run VerifyDoc, in an environment of its own. Each line of standard input is a job, and gets a line of confidences."""

import json
import sys
import time

from verifydoc import verify
from verifydoc.adapters.canned import CannedAdapter
from verifydoc.ingest.loader import document_from_text
from verifydoc.types import flatten_json


class Readings(CannedAdapter):
    """Stored answers as its samples. The first wins a tie, so its values are the ones that get scored."""

    def __init__(self, answers):
        self._answers = answers

    def extract_samples(self, doc, schema, k):
        return [CannedAdapter(flatten_json(answer)).extract(doc, schema) for answer in self._answers]


for line in sys.stdin:
    job, started = json.loads(line), time.process_time()
    document = job.get("path") or document_from_text("document", job["pages"])
    result = verify(document, {"type": "object", "properties": {}}, Readings(job["answers"]), k=len(job["answers"]))
    doubts = {field.path: 1 - field.confidence for field in result.fields if field.value is not None}
    print(json.dumps({"doubts": doubts, "seconds": time.process_time() - started}), flush=True)

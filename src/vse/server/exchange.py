"""A request that passed through and its reply. They stay bytes until they are scored, so a queue holds no more."""

import json
from dataclasses import dataclass, field
from functools import cached_property

from vse.server.chat_jobs import ChatJobs
from vse.server.dialects import Dialect
from vse.server.model_reply import ModelReply
from vse.server.upstream import MAX_REPLY_BYTES
from vse.server.worker import Job


@dataclass
class Exchange:
    dialect: Dialect
    asked: bytes
    has_images: bool = True
    obstacle: str | None = None
    """Why it will not be scored, if that is known before the reply."""
    streams_usage: bool = False
    is_stream: bool = False
    replied: bytearray = field(default_factory=bytearray)

    def keep(self, piece: bytes) -> None:
        if len(self.replied) < MAX_REPLY_BYTES:
            self.replied += piece

    @cached_property
    def reply(self) -> ModelReply:
        return self.dialect.read(bytes(self.replied), is_stream=self.is_stream)

    def job(self, jobs: ChatJobs) -> Job:
        return jobs.for_reply(self.dialect.as_chat(json.loads(self.asked)), self.reply)

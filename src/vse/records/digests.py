"""Digests and seeds that are the same in every process and on every machine."""

import hashlib
import json


def digest_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def digest_of(*values: object) -> str:
    """A digest of JSON values."""
    return digest_bytes(json.dumps(values, sort_keys=True).encode())


def seed_of(*values: object) -> int:
    """A seed of 31 bits, the widest that every server takes."""
    return int(digest_of(*values)[:8], 16) >> 1

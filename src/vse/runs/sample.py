"""A run's one random order, so that everyone who labels "a random sample" of it labels the same items."""

from collections.abc import Iterable

from vse.core.hashing import digest_bytes


def random_order(ids: Iterable[str]) -> list[str]:
    """Any start of this list is a random sample, and a longer start holds every shorter one."""
    return sorted(ids, key=lambda item_id: digest_bytes(f"sample:{item_id}".encode()))

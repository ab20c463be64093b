"""Files, the cache, threads and event loops."""

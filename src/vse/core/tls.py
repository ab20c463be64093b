"""The certificates that every connection trusts. Loading them takes longer than most requests, so it is done once."""

import ssl
from functools import cache


@cache
def trusted_certificates() -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context()

"""Requests in, replies out: the contract, and the local, hosted and function back ends."""

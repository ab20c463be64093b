"""Metrics, intervals and risk control on plain arrays."""

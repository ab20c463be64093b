"""Fitting, checking and applying a policy that abstains."""

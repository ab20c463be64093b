"""What methods are made of: probes, estimators, and what each is given."""

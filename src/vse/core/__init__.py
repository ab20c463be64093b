"""What every other package builds on: records, errors, digests, files and text."""

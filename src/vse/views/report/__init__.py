"""One HTML file to review a run."""

"""One HTML file that shows a run, to send to someone."""

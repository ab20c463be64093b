"""Show results to people: in a terminal, a notebook, a page or a report."""

"""Look for a value in the printed text of a page, and at what stands beside it."""

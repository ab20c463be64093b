"""Whether answers are right, and how well each method finds the wrong ones."""

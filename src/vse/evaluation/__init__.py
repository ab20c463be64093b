"""Grade answers, compare methods and calibrate policies."""

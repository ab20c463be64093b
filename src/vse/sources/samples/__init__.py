"""Ask the model again: the paper's method and its baselines, as estimators over samples."""

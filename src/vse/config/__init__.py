"""The three groups of settings, and how flags and keyword arguments become them."""

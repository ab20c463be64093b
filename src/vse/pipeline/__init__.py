"""The plan for a question, and the driver that carries it out."""

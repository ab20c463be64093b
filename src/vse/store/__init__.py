"""The run folder, and the formats that it has had."""

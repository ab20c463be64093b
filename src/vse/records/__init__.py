"""What flows through the program: evidence, units, findings, results and errors."""

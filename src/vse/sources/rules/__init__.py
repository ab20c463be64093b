"""What must hold within an answer: sums, check digits, the schema and the user's own rules."""

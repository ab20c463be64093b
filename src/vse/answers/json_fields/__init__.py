"""JSON answers that follow a schema, scored field by field."""

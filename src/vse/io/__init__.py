"""Users' tables, benchmarks and exports."""

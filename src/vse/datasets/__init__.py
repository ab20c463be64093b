"""Reading users' tables and the benchmarks' layouts."""

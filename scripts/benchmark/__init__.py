"""Time whole commands beside their peers in one run, and print the tables of docs/benchmark.md."""

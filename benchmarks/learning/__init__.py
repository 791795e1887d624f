"""What learning from the user gains and costs: `python -m benchmarks.learning`."""

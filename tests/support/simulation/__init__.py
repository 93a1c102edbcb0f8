"""A whole site on a simulated clock, network and disk. docs/benchmarks.md describes it."""

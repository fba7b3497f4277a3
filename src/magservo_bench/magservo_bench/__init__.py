"""Benchmarks on the twin: scenarios, baselines, scoring and reports."""

"""Tests, predictions and estimates from a few numbers for each node."""

"""Inference on rows as they arrive, apart from any transport."""

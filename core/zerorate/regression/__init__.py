"""Predicting a number from the nodes' features."""

"""Predicting the label of one row from every node's features."""

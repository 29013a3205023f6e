"""Estimating the parameters of a known family of laws from the nodes' means."""

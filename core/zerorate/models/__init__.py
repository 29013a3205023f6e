"""Known laws of a row, for which features are designed at the center."""

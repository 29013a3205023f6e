"""Communication against accuracy: zerorate beside the methods that people use today."""

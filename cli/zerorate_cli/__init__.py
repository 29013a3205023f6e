"""The `zerorate` command: options, progress and printing."""

"""Users' files: reading them, and naming their rows."""

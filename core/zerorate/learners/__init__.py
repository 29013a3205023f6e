"""What a node fits to the targets that the center sends."""

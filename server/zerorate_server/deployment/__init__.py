"""The center between machines: its folder, its open port, and the commands that reach it."""

"""What the center asks and what a node answers, apart from any transport."""

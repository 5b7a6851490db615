"""What at least two questions use."""

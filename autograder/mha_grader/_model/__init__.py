"""A course, its masters, outcomes, marks and standings. It imports nothing above it."""

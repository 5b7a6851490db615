"""Answers that are values: numbers, expressions, choices, orderings, and parts of those."""

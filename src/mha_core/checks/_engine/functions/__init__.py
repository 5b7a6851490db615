"""Answers that are functions: their cases, the comparison, and the diagnosis."""

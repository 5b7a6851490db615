"""Reaching an answer, in this process or in another."""

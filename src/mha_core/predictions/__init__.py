"""The lessons' predictions: the reader commits to a guess, and gets a reply to it."""

from mha_core.predictions._prediction import predict

__all__ = ["predict"]

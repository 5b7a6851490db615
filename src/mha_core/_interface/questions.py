"""What a key file needs of the questions' public halves."""

from mha_core.checks._engine.keys import public_half
from mha_core.checks._questions._shared import counting, inputs, sections

__all__ = ["counting", "inputs", "public_half", "sections"]

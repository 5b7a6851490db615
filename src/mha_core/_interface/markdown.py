"""The Markdown parser."""

from mha_core._markdown.renderer import Renderer

__all__ = ["Renderer"]

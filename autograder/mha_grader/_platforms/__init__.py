"""Putting a course on JupyterHub or Gradescope."""

"""Markdown and TeX, read as JupyterLab reads them, for the site, the slides and the feedback."""

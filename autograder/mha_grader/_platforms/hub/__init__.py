"""A JupyterHub for one course, with a Unix account for each student and marker."""

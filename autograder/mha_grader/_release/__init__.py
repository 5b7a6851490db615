"""From a master to the notebook that students get."""

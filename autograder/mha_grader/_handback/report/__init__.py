"""The class report: what the class misunderstood, and what still needs a person."""

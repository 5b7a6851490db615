"""A Gradescope autograder for one assignment of a course."""

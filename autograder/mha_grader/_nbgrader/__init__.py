"""Our plugins for nbgrader's extension points, and a new course that uses them."""

"""One page for each student, made from the gradebook and the released prompts alone."""

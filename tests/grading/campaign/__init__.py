"""Compare the grader with the student's own run, on notebooks full of accidents."""

"""From an LMS's download and roster to submitted/."""

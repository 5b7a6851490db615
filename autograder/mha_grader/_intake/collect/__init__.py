"""From an LMS download or a folder to submitted/."""

"""From the gradebook to files for a spreadsheet or an LMS."""

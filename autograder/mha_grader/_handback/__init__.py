"""Feedback, exports and the class report. They read the standings, and change no grade."""

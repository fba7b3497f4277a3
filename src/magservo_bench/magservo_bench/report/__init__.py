"""Scores, figures and reports of runs, from the saved data alone."""

"""Magnet fields, chip response, fitting and noise bounds."""

"""Solvers for the paper's Eqs. 17 to 23. Actions here are normalised, as in its Eq. 1."""

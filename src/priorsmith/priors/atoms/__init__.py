"""The solver: a grid to start from, then atoms that move, merge and are added."""

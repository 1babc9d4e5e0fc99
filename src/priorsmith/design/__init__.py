"""Which experiment tells the most: a search for its settings, and a ranking of alternatives."""

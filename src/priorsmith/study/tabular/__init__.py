"""Reading a table without guesswork: what can be read in two ways is refused."""

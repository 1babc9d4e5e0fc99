"""`select.search`: the simplest model for these data, among ways to fix and tie parameters."""

"""Built-in models: each file here is one `builtin`, made by its `build` function."""

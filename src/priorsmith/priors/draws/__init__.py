"""The optimal prior where its atoms would be too many to list."""

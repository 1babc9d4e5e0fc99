"""What a study file may say. Imports only pydantic, so that the workflow starts at once."""

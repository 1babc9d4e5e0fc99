"""Answers each section within a budget of calls, on an emulator whose error is stated."""

"""Readers of model and motion files."""

"""The `marey` command."""

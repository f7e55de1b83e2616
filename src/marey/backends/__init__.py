"""What turns a draw list into arrays."""

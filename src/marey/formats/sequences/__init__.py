"""Motion that holds its own shape: joint positions and vertices over time."""

"""SMPL, SMPL-H and SMPL-X: their parameters, and the model files that users have licensed."""

"""Kinematics on arrays alone: nothing here knows a node."""

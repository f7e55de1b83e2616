"""Joints, clips and whatever else changes a pose over time."""

"""The reader of URDF and xacro files."""

"""Motion capture as markers: C3D and TRC."""

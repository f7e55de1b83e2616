"""Human bodies: telling their parts, moving one as another moves, and the mannequin."""

"""Linear multiscale decompositions."""

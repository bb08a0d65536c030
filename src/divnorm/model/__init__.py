"""The statistical model, its fit, and the normalization that follows from it."""

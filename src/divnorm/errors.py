"""The errors that divnorm raises on purpose."""


class DivnormError(ValueError):
    """Input that divnorm cannot use. The message names the cause and, if there is one, the fix."""


class NoInverseError(DivnormError):
    """No image has these normalized coefficients."""

"""The paper's experiments, the report on them, and plots of the representation.

Everything here needs matplotlib. `divnorm.experiments.plots` is the public part.
"""

from divnorm.errors import DivnormError

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise DivnormError("plotting needs an extra: pip install 'divnorm[plot]'") from error

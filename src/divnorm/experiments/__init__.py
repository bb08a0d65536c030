"""The paper's experiments, the report on them, and plots of the representation.

Everything here needs matplotlib. `divnorm.experiments.plots` is the public part.
"""

from divnorm.files.extras import import_extra

import_extra("matplotlib", "plot", "plotting")

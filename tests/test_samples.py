import numpy as np
import pytest
import skimage.data

from divnorm import DivnormError
from divnorm.samples import CREDITS, photograph


def test_default_is_the_colour_original():
    np.testing.assert_array_equal(photograph(), skimage.data.coffee(), strict=True)


@pytest.mark.parametrize("name", list(CREDITS)[1:])
def test_the_others_are_gray(name):
    image = photograph(name)
    assert (image.ndim, image.dtype) == (2, np.uint8)


def test_unknown_name_lists_the_choices():
    with pytest.raises(DivnormError, match="coffee, camera"):
        photograph("tea")

import warnings

import pytest

import fulmen


@pytest.fixture(autouse=True)
def no_unexpected_assumptions():
    with warnings.catch_warnings():
        warnings.simplefilter("error", fulmen.InputWarning)
        yield

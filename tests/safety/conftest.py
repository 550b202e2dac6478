import pytest


@pytest.fixture(scope="module")
def app(copy_of_sample, app_of):
    return app_of(copy_of_sample())[0]

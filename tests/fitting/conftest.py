import pytest


@pytest.fixture
def succeed(wbm):
    def call(*arguments):
        code, printed = wbm(*arguments)
        assert code == 0, printed
        return printed

    return call

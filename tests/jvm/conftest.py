import pytest
from cgroups import Group


@pytest.fixture
def group():
    made = Group()
    yield made
    made.remove()

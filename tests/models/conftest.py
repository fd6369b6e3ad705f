import pytest
from scripted_model import ScriptedModel

from keptwell.models.registry import Models
from keptwell.settings import Settings


@pytest.fixture
def server():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def shelf(home):
    return lambda **settings: Models(Settings(home=home, **settings))

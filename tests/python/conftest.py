import pytest
from toy_models import card


@pytest.fixture(scope="session")
def spots(tmp_path_factory):
    """Finds what is red."""
    body = "zero = Constant<value_ints=[0]>() y = Gather<axis=1>(x, zero)"
    return card(tmp_path_factory.mktemp("models"), "spots", body, "{type: blobs, labels: [red]}")


@pytest.fixture(scope="session")
def colours(tmp_path_factory):
    body = "y = ReduceMean<axes=[2, 3], keepdims=0>(x)"
    decoder = "{type: classification, name: colour, labels: [red, green, blue]}"
    return card(tmp_path_factory.mktemp("models"), "colours", body, decoder)

"""A loopback gateway of each kind, and a client on it."""

from contextlib import closing

import pytest

from tests.endpoints.calling import GATEWAYS, client_of


def pytest_generate_tests(metafunc):
    marks = metafunc.definition.iter_markers("parametrize")
    if "gateway" in metafunc.fixturenames and not any(mark.args[0] == "gateway" for mark in marks):
        # The Responses API differs from chat completions only in its JSON.
        in_detail = metafunc.module.__name__.endswith(("test_replies", "test_streams"))
        kinds = [kind for kind in GATEWAYS if in_detail or kind != "responses"]
        metafunc.parametrize("gateway", kinds, indirect=True)


@pytest.fixture
def gateway(request):
    with GATEWAYS[request.param]() as gateway:
        yield gateway


@pytest.fixture
def client(gateway):
    with closing(client_of(gateway)) as client:
        yield client

"""Each test has a server of its own on loopback, and can reach no other."""

import os
import socket

import pytest

from primeowl.primenet import state, supply, transfers
from tests.primenet.server import Server
from tests.primenet.volunteer import Volunteer, stand_in_for_primenet


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    resolve = socket.getaddrinfo

    def checked(host, *rest, **options):
        if host != "127.0.0.1":
            pytest.fail(f"a test tried to reach {host}")
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", checked)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def no_pauses(monkeypatch):
    """Also small chunks, so that a small proof has several."""
    monkeypatch.setattr(state, "_FIRST_PAUSE_SECONDS", 0.0)
    monkeypatch.setattr(supply, "_CERT_GAP_SECONDS", 0)
    monkeypatch.setattr(transfers, "_CHUNK_BYTES", 100)


@pytest.fixture
def server_is_primenet(server, monkeypatch):
    stand_in_for_primenet(server, monkeypatch)


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def ann(tmp_path, server):
    return Volunteer(tmp_path / "work", server)

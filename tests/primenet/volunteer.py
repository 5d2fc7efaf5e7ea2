"""A work folder whose client and worker take turns, so that every run of a test is the same."""

import json

from primeowl.cli import status
from primeowl.cli.parse import gather
from primeowl.primenet import link, state, transport
from primeowl.primenet.client import Client
from primeowl.primenet.link import Link
from primeowl.system.stop import Stop
from tests.harness import Folder


def stand_in_for_primenet(server, monkeypatch):
    for module in (link, state, transport):
        monkeypatch.setattr(module, "PRIMENET", f"{server.url}/")
    monkeypatch.setattr(transport, "_PRIMENET_V5", f"{server.url}/v5server/")


class Volunteer(Folder):
    def __init__(self, path, server):
        super().__init__(path)
        self.server = server
        (path / "config.txt").write_text(f"-server {server.url} -user ann -block 100\n")

    def config(self, flags=""):
        return gather(["-dir", str(self.path), *flags.split()]).config

    def client(self, flags="", workers=1):
        return Client(self.config(flags), workers)

    def link(self):
        return Link(self.config(), Stop())

    def cycle(self, client, times=1):
        for _ in range(times):
            client.do_round()
            self.run()

    def fetch_and_test(self):
        self.cycle(self.client("-cert 0"))

    @property
    def status(self):
        return status.gather(self.config())

    @property
    def state(self):
        return json.loads((self.path / "primenet.json").read_text())

    def turn_state_into_version_1(self):
        kept = "server guid hardware_id is_registered user computer device options_counter unanswered next_cert_at"
        state = {key: self.state[key] for key in (*kept.split(), "returning", "lapsed", "attempts")}
        (self.path / "primenet.json").write_text(json.dumps({"version": 1, **state}))

    @property
    def owed(self):
        status = self.status
        return [item["state"] for item in status["unsent_results"] + status["proofs"]]

    @property
    def queue(self):
        return (self.path / "worktodo.txt").read_text()

    def settle(self, exponent, client=None):
        """Go on until the server has the test's result, its proof and its Cert: each once, with nothing left over."""
        client, server = client or self.client(), self.server
        for _ in range(8):
            if len(server.results) < 2:
                self.cycle(client)
        client.do_round()
        assert [(result["n"], result["r"]) for result in server.results] == [(f"{exponent}", r) for r in ("150", "200")]
        assert (server.proofs, server.reserved, server.returned) == ([exponent], {}, [])
        assert (self.queue, self.names("proof/*"), self.names("*.cert"), self.names("*.lck")) == ("", [], [], [])
        assert self.results("results_sent.txt") == self.results()
        assert len(self.results()) == 2

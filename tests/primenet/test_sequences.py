"""Random lives of a work folder. Once the faults have cleared, every assignment has one right result, delivered.

For a long run: PRIMEOWL_SEQUENCES=3000 pytest tests/primenet/test_sequences.py --hypothesis-seed=1 -s
"""

import errno
import itertools
import json
import math
import os
import random
import re
import shutil
import signal
import tempfile
import uuid
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from unittest.mock import Mock

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from primeowl.cli import commands, status
from primeowl.core.errors import PrimeowlError
from primeowl.queue import outbox, results
from primeowl.system.stop import Stop, Stopped
from tests.harness import Source, at_step, crashes, die, ll_res64, prp_res64
from tests.primenet.server import Fault, Server, double_check, new_id, prp, v5
from tests.primenet.volunteer import Volunteer, stand_in_for_primenet

LONG_RUN = int(os.environ.get("PRIMEOWL_SEQUENCES", 0))
TALLY = Counter()

# Few exponents, so that assignments meet in them. M521 is prime, and keeps its saves.
OFFERS = {
    "PRP 431": prp(431),
    "cofactor 431": prp(431, kf="863"),
    "LL 431": double_check(431),
    "PRP 521": prp(521),
    "LL 521": double_check(521),
}
WORK = st.sampled_from(list(OFFERS))
STEP = st.sampled_from([1, 60, 215, 300, 429, 431, 445, 520, 540, 600, 900, 1200])  # squarings into a run
CHANGE = st.integers(1, 90)  # changes to the disk into a command
PLACES = st.sampled_from(["work", "scratch", "pool", "reports"])
FLAGS = {
    "-block": ["10", "50"],
    "-proof": [None, "1", "3"],
    "-tmpDir": [None, "../scratch", "../other-scratch"],
    "-pool": [None, "../pool"],
    "-results": [None, "../reports/results.txt"],
    "-save": [None, "1"],
    "-shift": [None, "0"],
    "-smallest": [None, ""],
    "-noclean": [None, ""],
    "-asWorker": [None, '{"number":0}', '{"number":1}'],  # as -workers and -primenet run their tests
}
SERVER_FAULTS = [
    {"status": 503, "body": b"down"},
    {"body": v5(3, "busy")},
    {"body": b'{"FileUploaded": 0}'},
    {},  # it hangs up
    {"after_acting": True},
    {"after_acting": True, "body": b"\xff{"},
]
REQUESTS = ["any", "uc", "ga", "cert", "recover", "ra", "ap", "ar", "au", "upload", "chunk", "download"]
EDITS = {
    "reverse": lambda text: "\n".join(reversed(text.splitlines())).encode(),
    "lower case": lambda text: text.lower().encode(),
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "double": lambda text: f"{text}\n{text}".encode(),
    "cut": lambda text: text.partition("\n")[2].encode(),
    "litter": lambda text: f"Factor=431,60,70\n\n# a note\n{text}\nno work\n".encode(),
}
LINE = re.compile(r'(?im)^(?:PRP|DoubleCheck|Cert)=([0-9A-F]{32}),[-0-9,."]+')


def text_of(path):
    data = path.read_bytes() if path.exists() else b""
    return data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8").replace("\r", "")


def line_for(work, aid=None):
    start = f"{aid}," if aid else ""
    if work["w"] != 150:
        return f"DoubleCheck={start}{work['n']},70,1"
    return f"PRP={start}1,2,{work['n']},-1,76,0" + (f',"{work["kf"]}"' if "kf" in work else "")


class Life(RuleBasedStateMachine):
    """The user, the disk and the server take turns with primeowl, which runs in this process."""

    def __init__(self):
        super().__init__()
        self.held = ExitStack()
        self.root = Path(self.held.enter_context(tempfile.TemporaryDirectory()))
        self.server = self.held.enter_context(Server())
        self.ann = Volunteer(self.root / "work", self.server)
        for name in ("pool", "scratch", "other-scratch", "reports"):
            (self.root / name).mkdir()
        self.flags, self.client = {}, None
        self.lines = {}  # by ID, each that the user has seen
        self.backups = [b""]
        self.released = set()  # IDs that the server has forgotten
        self.away = set()
        self.may_be_away = set()  # Hypothesis wants the choice of rules not to depend on how far a run got
        self.writes_left = math.inf
        self.squarings = 0

        patch = self.held.enter_context(pytest.MonkeyPatch.context())
        stand_in_for_primenet(self.server, patch)
        patch.setattr(outbox, "_LEAST_UNASSIGNED_EXPONENT", 0)
        patch.setattr(outbox, "KNOWN_PRIME_EXPONENTS", ())
        seconds = itertools.count()  # so that no two results are one line
        patch.setattr(results, "datetime", Mock(now=lambda zone: datetime.fromtimestamp(next(seconds), zone)))
        patch.setattr(commands, "Lifeline", Mock())
        ids = random.Random(0)
        patch.setattr(uuid, "uuid4", lambda: uuid.UUID(int=ids.getrandbits(128)))
        patch.setattr(os, "fsync", self._sync)
        usage = shutil.disk_usage(self.root)
        patch.setattr(shutil, "disk_usage", lambda path: Path(path).stat() and usage._replace(free=self._free()))
        patch.setattr(Stop, "sleep", lambda stop, seconds: stop.request() or stop.poll())  # the user does not wait

    # The user

    @initialize(first=WORK, flags=st.fixed_dictionaries({flag: st.sampled_from(FLAGS[flag]) for flag in FLAGS}))
    def begin(self, first, flags):
        self.flags = flags
        self.talk([first])

    @rule(flag=st.sampled_from(list(FLAGS)), choice=st.integers(0, 2))
    def change_a_flag(self, flag, choice):
        self.flags[flag], self.client = FLAGS[flag][choice % len(FLAGS[flag])], None

    @precondition(lambda self: not self.may_be_away & {"work", "pool"})
    @rule(
        work=WORK, has_id=st.booleans(), file=st.sampled_from(["worktodo.txt", "worktodo.add", "../pool/worktodo.txt"])
    )
    def add_a_line(self, work, has_id, file):
        """One with an ID is from the server's web page."""
        aid, work = new_id() if has_id else None, OFFERS[work]
        if aid:
            self.server.issued[aid], self.server.reserved[aid] = work, ("", "", work)
            self.lines[aid] = line_for(work, aid)
        self._append(self.ann / file, [line_for(work, aid)])

    @precondition(lambda self: "work" not in self.may_be_away)
    @rule(edit=st.sampled_from(list(EDITS)))
    def edit_the_lines(self, edit):
        path = self.ann / "worktodo.txt"
        path.write_bytes(EDITS[edit](text_of(path)))

    @precondition(lambda self: "work" not in self.may_be_away)
    @rule(age=st.integers(1, 6))
    def restore_old_lines(self, age):
        (self.ann / "worktodo.txt").write_bytes(self.backups[-min(age, len(self.backups))])

    @precondition(lambda self: "work" not in self.may_be_away)
    @rule(exponent=st.sampled_from([431, 521]))
    def give_back(self, exponent):
        self._command(f"-unreserve {exponent}")

    # primeowl

    @rule(job=st.sampled_from(["", "", "-iters 200", "-iters 431", "-prp 431", "-ll 521 -iters 300"]))
    def run(self, job=""):
        self._command(job)

    @rule(step=STEP, how=st.sampled_from(["stop", "kill"]))
    def interrupt_a_test(self, step, how):
        self._keep_busy()
        self._command("", at_step(step, lambda *_: die() if how == "kill" else signal.raise_signal(signal.SIGTERM)))

    @rule(change=CHANGE)
    def kill_a_run_at_its_files(self, change):
        self._keep_busy()
        TALLY["runs killed at their files"] += crashes(self.run, change)

    @rule(offered=st.lists(WORK, max_size=2))
    def talk(self, offered=()):
        """A round of -primenet's client, which lives on from one to the next."""
        self.server.work += [OFFERS[name] for name in offered]
        with suppress(PrimeowlError, Stopped):  # it cannot start while its pool is away
            self.client = self.client or self.ann.client(self._flags(), workers=2)
            self.client.do_round()
        self._look()

    @rule(offered=st.lists(WORK, max_size=2), change=st.integers(1, 40))
    def kill_the_client(self, offered, change):
        self.run("-iters 600")  # for something to send
        TALLY["clients killed"] += crashes(lambda: self.talk(offered), change)
        self.client = None
        self._look()

    @rule()
    def submit(self):
        self._command("-submit")

    # The disk

    @rule(place=PLACES, step=st.none() | STEP)
    def take_a_folder_away(self, place, step):
        def take(*_):
            if place not in self.away:
                (self.root / place).rename(self.root / f"{place}.away")
                self.away.add(place)

        self._keep_busy()
        self.may_be_away.add(place)
        take() if step is None else self._command("", at_step(step, take))

    @precondition(lambda self: self.may_be_away)
    @rule()
    def bring_the_folders_back(self):
        for place in sorted(self.away):
            # Until something is kept there, nothing tells a folder that has gone from a new one.
            was_unused = place == "scratch" or (place == "reports" and not any(self.root.glob("reports.away/*")))
            assert was_unused or not (self.root / place).exists(), f"{place} was made anew"
            if (self.root / place).exists():
                shutil.copytree(self.root / place, self.root / f"{place}.away", dirs_exist_ok=True)
                shutil.rmtree(self.root / place)
            (self.root / f"{place}.away").rename(self.root / place)
        self.away, self.may_be_away = set(), set()

    @rule(writes=st.integers(0, 25), then=st.sampled_from(["run", "talk"]), stays_full=st.booleans())
    def fill_the_disk(self, writes, then, stays_full):
        self._keep_busy()
        self.writes_left = writes
        getattr(self, then)()
        self.writes_left = 0 if stays_full else math.inf

    @precondition(lambda self: self.writes_left < math.inf)
    @rule()
    def make_room(self):
        self.writes_left = math.inf

    # The server

    @rule(request=st.sampled_from(REQUESTS), fault=st.sampled_from(SERVER_FAULTS), times=st.integers(1, 3), work=WORK)
    def fail_a_request(self, request, fault, times, work):
        self.run("-iters 600")  # for something to send
        self.server.faults.append(Fault(request, times=times, **fault))
        self.talk([work])

    @rule(which=st.integers(0, 3), what=st.sampled_from(["assignment", "uploads", "computer"]))
    def forget(self, which, what):
        server = self.server
        if what == "uploads":
            server.uploads = {md5: got for md5, got in server.uploads.items() if len(got[0]) == got[1]}
            return
        lost = [aid for aid, (guid, _, _) in server.reserved.items() if guid or what == "assignment"]
        if what == "computer":
            server.computers.clear()
        for aid in lost if what == "computer" else lost[which : which + 1]:
            del server.reserved[aid]
            self.released.add(aid)

    @rule(exponent=st.sampled_from([431, 521]), start=st.integers(5, 1000))
    def offer_a_cert(self, exponent, start):
        self.server.offer_cert(exponent, start, 100)
        self.talk()

    # The verdict

    def teardown(self):
        with self.held:
            if self.flags:
                self._clear_the_faults()
                self._judge()
                TALLY.update(sequences=1, assignments=len(self.server.issued))

    def _clear_the_faults(self):
        """The user also puts back every line that they have seen, finished or not."""
        self.bring_the_folders_back()
        self.make_room()
        self.server.faults.clear()
        self.server.work.clear()
        self._look()
        self._append(self.ann / "worktodo.txt", self.lines.values())
        self.flags |= {"-pool": "../pool", "-results": None, "-asWorker": None}
        for _ in range(3):
            self.server.certs.clear()
            self.client = None
            self.talk()
            self.run()
            self.server.certs.clear()
            self.submit()

    def _judge(self):
        server, shown = self.server, status.gather(self.ann.config(self._flags()))
        paths = [*self.root.glob("*/results.txt"), *self.root.glob("*/results-*.txt")]
        written = [json.loads(line) for path in paths for line in text_of(path).splitlines()]
        by_id = Counter(result.get("aid") for result in written)
        released = self.released | server.given_back
        for aid, work in server.issued.items():
            assert by_id[aid] == 1 or (by_id[aid] == 0 and aid in released), f"{by_id[aid]} results of {work}"
        assert server.reserved == {}

        received = [json.loads(request["m"]) | {"k": request["k"]} for request in server.results]
        whole_proofs = {md5 for md5, (data, size, _) in server.uploads.items() if len(data) == size}
        lapsed_certs = 0
        for result in written:
            aid, exponent, kind = result.get("aid"), result["exponent"], result["worktype"]
            if aid:
                work = server.issued[aid]
                assert (exponent, kind) == (work["n"], {101: "LL", 150: "PRP-3", 200: "Cert"}[work["w"]])
                assert "own" in work or result.get("known-factors", []) == ([work["kf"]] if "kf" in work else [])
            if kind == "Cert":
                assert result["sha3-hash"] == server.hashes[aid]
            else:
                assert result["res64"] == (ll_res64 if kind == "LL" else prp_res64)(exponent)
            if kind == "PRP-3":
                assert result.get("proof", {}).get("md5") in whole_proofs, f"no proof of {result}"
            keys = {got["k"] for got in received if result | {"aid": 0, "k": 0} == got | {"aid": 0, "k": 0}}
            if kind == "Cert" and aid in released and not keys:  # of use to nobody, and shown as such
                lapsed_certs += 1
            else:
                assert keys & ({aid, "0"} if aid in released else {aid or "0"}), f"not delivered: {result}"
        assert [item["state"] for item in shown["unsent_results"]] == ["rejected"] * lapsed_certs
        assert shown["proofs"] == []
        assert not any("has got a result meanwhile" in text_of(log) for log in self.ann.path.glob("*.log")), "run twice"
        # No test has passed another's work off as its own.
        assert self.squarings >= sum(result.get("squarings") or result["exponent"] - 2 for result in written)

    def _flags(self, of_queue=False):
        given = {flag: value for flag, value in self.flags.items() if of_queue or flag != "-asWorker"}
        return " ".join(f"{flag} {value}" for flag, value in given.items() if value is not None)

    def _keep_busy(self):
        """A fault in an idle folder shows little."""
        if not self.away and not any(LINE.search(text_of(path)) for path in self.ann.path.glob("worktodo*")):
            self.add_a_line(list(OFFERS)[len(self.server.issued) % len(OFFERS)], True, "worktodo.txt")

    def _command(self, job, source=None):
        source = source or Source()
        try:
            # With a job or a pool, a work folder that is not there is a new one.
            flags = self._flags(of_queue=job.partition(" ")[0] in ("", "-iters"))
            TALLY[f"exit {self.ann.run(f'{job} {flags}' if 'work' not in self.away else '', source)}"] += 1
        finally:
            self.squarings += source.steps
        self._look()

    def _look(self):
        TALLY["commands"] += 1
        if (path := self.ann / "worktodo.txt").exists():
            self.lines |= {line[1].upper(): line[0] for line in LINE.finditer(text_of(path))}
            if path.read_bytes() != self.backups[-1]:
                self.backups.append(path.read_bytes())

    def _append(self, path, lines):
        path.write_text("\n".join([*text_of(path).splitlines(), *lines, ""]))

    def _free(self):
        return 2**40 if self.writes_left > 0 else 0

    def _sync(self, descriptor):
        """A full disk shows when the data is flushed."""
        self.writes_left -= 1
        if self.writes_left < 0:
            TALLY["writes refused"] += 1
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.usefixtures("no_pauses")
def test_every_assignment_ends_in_one_right_result_delivered_with_its_proof():
    chosen = settings(
        max_examples=LONG_RUN or 40,
        stateful_step_count=20,
        derandomize=not LONG_RUN,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Life, settings=chosen)
    print(dict(TALLY))

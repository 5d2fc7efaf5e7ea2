"""Parsing and addresses, without any connection."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from primeowl.core.errors import ServerError, SettingError
from primeowl.primenet.protocol import Reply, parse_reply, plain, work_line
from primeowl.primenet.transport import PRIMENET, Addresses
from primeowl.queue.worklines import parse_line
from tests.harness import AID
from tests.primenet.server import prp

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def test_a_reply():
    reply = parse_reply(b"pnErrorResult=0\r\npnErrorDetail=one\rtwo = 2\r\nk=x=y\r\n==END==\r\nk=late\n")
    assert (reply.code, reply.detail, reply.fields["k"]) == (0, "one two = 2", "x=y")


@pytest.mark.parametrize(
    "body",
    [b"", b"pnErrorResult=0\npnErrorDetail=SUCCESS\n", b"pnErrorResult=0\n==END==", b"pnErrorDetail=x\n==END=="],
)
def test_half_a_reply_is_no_reply(body):
    with pytest.raises(ServerError):
        parse_reply(body)


@seeded
@given(st.text())
def test_the_servers_words_become_one_printable_line(text):
    assert plain(text).isprintable()


@seeded
@given(
    st.dictionaries(
        st.sampled_from(["k", "w", "n", "A", "b", "c", "sf", "saved", "p1", "base", "rt", "kf", "ns", "dc"]),
        st.sampled_from(["101", "200", "1", "3", "0", "2,", "-1"]) | st.text('0123456789,"=#./\r\n٣ ', max_size=8),
        max_size=3,
    )
)
def test_any_assignment_is_one_sound_line_or_is_refused(changes):
    fields = {key: str(value) for key, value in prp(9973, k=AID).items()} | changes
    with suppress(ServerError):
        line, work = work_line(Reply(fields, 0, ""))
        assert line.isascii()
        assert line.isprintable()
        assert parse_line(line) == work
        assert (work.aid, work.exponent) == (AID, int(fields["n"]))


def test_the_default_addresses_use_tls():
    addresses = Addresses(PRIMENET)
    assert addresses.v5 == "https://v5.mersenne.org/v5server/"
    assert addresses.upload == "https://www.mersenne.org/proof_upload/"
    assert addresses.checked("http://up.mersenne.org/p?x=1") == "https://up.mersenne.org/p?x=1"


@pytest.mark.parametrize(
    "named",
    [
        "https://mersenne.org.invalid/",
        "https://mersenne.org@host.invalid/",
        "https://www.mersenne.org:8/",
        "ftp://www.mersenne.org/",
        "file:///x",
        "/relative",
        "http://[",
        None,
    ],
)
def test_an_upload_address_must_be_the_servers_own(named):
    with pytest.raises(ServerError):
        Addresses(PRIMENET).checked(named)


@pytest.mark.parametrize("server", ["host.invalid", "ftp://host.invalid", "http://", "http://a:b", "http://a/?q"])
def test_a_bad_server_is_a_bad_setting(server):
    with pytest.raises(SettingError):
        Addresses(server)

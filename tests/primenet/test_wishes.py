"""Who asks for which work: the flags, and prime.ini."""

import pytest

PRIME_INI = """\
[PrimeNet]
username = bob
WorkPreference = 151
GetMinExponent = 80000000
GetMaxExponent = 90000000

[Email]
username = bob@example.org
= 100% a password
"""


@pytest.fixture
def asked(ann, server):
    (ann / "config.txt").write_text(f"-server {server.url}")

    def asked(flags=""):
        ann.client(flags).do_round()
        ranges = [(server.sent(step)[-1].get("min"), server.sent(step)[-1].get("max")) for step in ("ga", "cert")]
        return server.sent("uc")[-1]["u"], server.sent("po")[-1]["w"], *ranges

    return asked


@pytest.mark.parametrize(
    ("flags", "tests", "certs"),
    [
        ("", (None, None), ("50000000", None)),
        ("-minExponent 140000000 -maxExponent 150000000", ("140000000", "150000000"), ("50000000", "150000000")),
        ("-maxExponent 20000000", (None, "20000000"), (None, "20000000")),
        ("-worktype cofactor", (None, None), (None, None)),
    ],
)
def test_the_range_of_exponents(asked, flags, tests, certs):
    assert asked(f"-user ann {flags}")[2:] == (tests, certs)


@pytest.mark.parametrize(
    "saved",
    [
        PRIME_INI.encode(),
        PRIME_INI.replace("\n", " \r\n ").encode("utf-16"),
        PRIME_INI.lower().replace(" = ", "=").encode("utf-8-sig"),
        b"V5UserID=bob\nGetMinExponent=80000000\nGetMaxExponent=90000000\n\xff\n[Worker #1]\nWorkPreference=151",
    ],
    ids=["plain", "UTF-16", "lower case", "Prime95"],
)
def test_prime_ini_is_carried_on(ann, asked, saved, caplog):
    caplog.set_level("INFO", "primeowl")
    (ann / "prime.ini").write_bytes(saved)
    assert asked()[:3] == ("bob", "151", ("80000000", "90000000"))
    assert "prime.ini's user, bob" in caplog.text
    assert "prime.ini's work preference, 151" in caplog.text
    assert (ann / "prime.ini").read_bytes() == saved


def test_flags_come_before_prime_ini(ann, asked):
    (ann / "prime.ini").write_text(PRIME_INI)
    assert asked("-user ann -worktype first")[:3] == ("ann", "150", (None, None))
    assert asked("-maxExponent 70000000")[:3] == ("ann", "151", (None, "70000000"))


@pytest.mark.parametrize(
    ("written", "sent"), [("100", "150"), ("104", "153"), ("101", "101"), ("12", "150"), ("x", "150")]
)
def test_a_preference_for_work_that_primeowl_does_not_do(ann, asked, written, sent):
    (ann / "prime.ini").write_text(PRIME_INI.replace("151", written))
    assert asked()[1] == sent

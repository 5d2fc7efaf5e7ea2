"""The grammar of a work line."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from primeowl.core.errors import SettingError
from primeowl.queue.worklines import parse_line
from primeowl.work.cert.assignment import Cert
from primeowl.work.ll.assignment import Ll
from primeowl.work.prp.assignment import Prp
from tests.harness import AID

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)

FORMS = {
    "77936867": Prp(77936867),
    "PRP=9941": Prp(9941),
    f"PRP={AID},9941": Prp(9941, AID),
    "PRP=1,2,9941,-1": Prp(9941),
    "PRP=0,1,2,9941,-1,76.5,1.3": Prp(9941),
    f"PRP={AID},1,2,124647911,-1,77,0": Prp(124647911, AID),
    f"PRPDC={AID},1,2,82997591,-1,76,0,3,1": Prp(82997591, AID),
    f"PRP={'1' * 32},FFT2=6M,EXT=x,1,2,9941,-1,77,0,0,0": Prp(9941, "1" * 32),
    "B1=1000000,B2=30000000;PRP=N/A,1,2,9941,-1,77,2": Prp(9941),
    "B2=30000000;PRP=9941": Prp(9941),
    'PRP=N/A,1,2,130439,-1,99,0,3,5,"260879"': Prp(130439, factors=(260879,)),
    'PRP=1,2,2699,-1,"5399,307687"': Prp(2699, factors=(5399, 307687)),
    'PRP=1,2,2699,-1,99,0,"5399"': Prp(2699, factors=(5399,)),
    "PRP=,1,2,9941,-1": Prp(9941),
    "PRPDC=1,2,9941,-1,77,0,5,4": Prp(9941),
    "M9941": Prp(9941),
    '"PRP=1,2,9941,-1,77,0,"': Prp(9941),
    "Test=M9973,": Ll(9973),
    "Test=9973": Ll(9973),
    "AdvancedTest=9973": Ll(9973),
    "Test=,9973,70,1": Ll(9973),
    "Test=9973,74": Ll(9973),
    "Test=0,9973,74,0": Ll(9973),
    f"DoubleCheck={AID},70198703,75,1": Ll(70198703, AID),
    f"Cert={AID},1,2,1000003,-1,3907": Cert(1000003, AID, squarings=3907),
}

REFUSED = {
    "Factor=N/A,9941,70,71": "trial factoring",
    "Pplus1=1,2,9941,-1,1000,10000,1": "P.1 factoring",
    "ECM2=1,2,1277,-1,50000,0,10": "ECM",
    "PRP=1,2,9941,1": "not a Mersenne number",
    "PRP=3,2,9941,-1": "not a Mersenne number",
    "PRP=1,2,9941,-1,77,0,1,1": "base must be",
    "PRP=1,2,9941,-1,77,0,3,6": "residue type",
    "PRP=99\udce941": "not text",
    "P\0R\0P\0=\09\09\04\01\0": "not text",
    'PRP=1,2,2699,-1,"5401"': "not a factor",
    'PRP=1,2,2699,-1,"1"': "not a factor",
    'PRP=1,2,2699,-1,"5399,5399"': "twice",
    'PRP=1,2,11,-1,"23,89"': "no cofactor",
    'PRP=1,2,6,-1,"7"': "odd exponent",
    'PRP=1,2,2699,-1,"5399': "quotes",
    'PRP=1,2,2699,-1,"5399","307687"': "quotes",
    "PRP=1,2,2699,-1,5399": "trial factoring depth",
    "PRP=1,2,2699,-1,99,0,5399": "base must be",
    'Test=2699,"5399"': "only a PRP",
    f"PRP={AID[1:]},1,2,9941,-1": "32 hex digits",
    '"': "expected",
    "PRP=": "whole number",
    f"PRP={AID}": "expected",
    "PRP=77,936,867": "expected",
    "Test=1,257,787": "depth",
    "Test=86,243": "depth",
    "Test=110,059": "depth",
    "77 936 867": "expected",
    "7.79e7": "expected",
    "PRP=\u0661\u0662\u0667": "whole number",
    "1": "from 2 to",
    "PRP=9999999999": "from 2 to",
    "PRP=" + "9" * 5000: "digits",
    "PRP=" + "1," * 10**5: "longer than",
    "Cert=1,2,9941,-1,0": "squarings",
    "Cert=1,2,9941,-1": "expected",
}


@seeded
@given(
    st.sampled_from(sorted(FORMS)),
    st.sampled_from([str, str.lower, str.upper]),
    st.sampled_from(["", " ", "\t", "\xa0"]),
    st.sampled_from(["", "\ufeff"]),
    st.sampled_from(["", "\n", "\r\n", "\r", "  # mine\r\n", " // caf\udce9\n"]),
)
def test_every_form_however_it_is_typed(line, case, space, start, end):
    spaced = line.replace("=", f"{space}={space}").replace(",", f"{space},{space}")
    assert parse_line(start + space + case(spaced) + space + end) == FORMS[line]


@pytest.mark.parametrize("line", FORMS)
def test_every_form(line):
    assert parse_line(line) == FORMS[line]


@pytest.mark.parametrize("line", REFUSED, ids=lambda line: line[:50])
def test_refusals_give_their_reason(line):
    with pytest.raises(SettingError, match=REFUSED[line]):
        parse_line(line)


@pytest.mark.parametrize("line", ["", " \r\n", "# PRP=9941", "; PRP=9941", "[Worker #1]", "\ufeff[Worker #2]\r\n"])
def test_lines_without_work(line):
    assert parse_line(line) is None


@pytest.mark.parametrize("line", FORMS)
def test_a_line_that_is_spelled_anew_says_the_same(line):
    work = parse_line(line)
    assert vars(parse_line(work.line)) == vars(work)


def test_lines_are_spelled_as_autoprimenet_reads_them():
    spellings = {
        "9941": "PRP=1,2,9941,-1,99,0",
        "prpdc = 0,1,2,9941,-1,76.5,1.3,3,4": "PRPDC=N/A,1,2,9941,-1,76,1.3,3,4",
        "AdvancedTest=9973": "Test=9973,99,1",
        f"doublecheck={AID.lower()},9973,70,0": f"DoubleCheck={AID},9973,70,0",
    }
    assert {line: parse_line(line).line for line in spellings} == spellings


@seeded
@given(st.sampled_from(sorted(FORMS)), st.integers(0, 60), st.integers(0, 5), st.text(max_size=4))
def test_a_mangled_line_is_refused_or_names_its_exponent(line, start, length, insert):
    line = line[:start] + insert + line[start + length :]
    try:
        work = parse_line(line)
    except SettingError:
        return
    assert work is None or str(work.exponent) in line

"""The Jacobi check."""

from gmpy2 import mpz

from primeowl.work.ll.sequence import begin_jacobi_check, jacobi_passes
from tests.harness import lucas


def test_jacobi_passes_true_residues_and_about_half_of_the_wrong_ones():
    residues = [lucas(607, k) for k in range(1, 200)]
    assert all(jacobi_passes(residue, 607) for residue in residues)
    assert 70 < sum(jacobi_passes(residue ^ 64, 607) for residue in residues) < 130


def test_jacobi_in_its_own_process_even_after_that_is_killed():
    exponent = 500_009
    for residue, expected in ((lucas(exponent, 25), True), (mpz(4), False)):
        check = begin_jacobi_check(residue, exponent)
        check._child.kill()
        while (passes := check.result(1)) is None:
            pass
        assert passes is expected

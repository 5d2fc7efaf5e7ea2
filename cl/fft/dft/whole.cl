// Template: the DFT of RADIX values in registers.
//
// Every kind starts with sums and differences of pairs, into which a caller can fuse factors. So a kind says which
// input is the minuend of input j, or else j, and finishes the DFT from the sum there and the difference at j.
// A DFT that is half of a larger one never `ends`; see butterfly().

FN void JOIN(dft, RADIX)(Elem *v) {
    EACH(j, RADIX) {
        int other = JOIN(minuend, RADIX)(j);
        if (other == j) continue;
        Elem sum = add(v[other], v[j]);
        v[j] = sub(v[other], v[j]);
        v[other] = sum;
    }
    JOIN(finish_dft, RADIX)(v, true);
}

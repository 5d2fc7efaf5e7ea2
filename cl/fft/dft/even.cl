// Template: a DFT whose RADIX is a power of two; see whole.cl. HALF is RADIX / 2.

FN int JOIN(minuend, RADIX)(int j) { return j % HALF; }

FN void JOIN(finish_dft, RADIX)(Elem *v, bool ends) {
#if HALF > 1
    Elem even[HALF], odd[HALF];
    EACH(j, HALF) {
        even[j] = v[2 * j];
        odd[j] = v[2 * j + 1];
    }
    JOIN(finish_dft, HALF)(even, false);
    JOIN(finish_dft, HALF)(odd, false);
    EACH(k, HALF) {
        butterfly(&even[k], &odd[k], k, RADIX, JOIN(ROOTS, RADIX), ends);
        v[k] = even[k];
        v[k + HALF] = odd[k];
    }
#endif
}

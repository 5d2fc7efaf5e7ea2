// Template: the DFT of RADIX values in registers, for a power of two. HALF is RADIX / 2.

FN void JOIN(dft, RADIX)(Elem *v) {
    Elem even[HALF], odd[HALF];
    EACH(j, HALF) {
        even[j] = v[2 * j];
        odd[j] = v[2 * j + 1];
    }
#if HALF > 1
    JOIN(dft, HALF)(even);
    JOIN(dft, HALF)(odd);
#endif
    EACH(k, HALF) {
        butterfly(&even[k], &odd[k], k, RADIX, JOIN(ROOTS, RADIX));
        v[k] = even[k];
        v[k + HALF] = odd[k];
    }
}

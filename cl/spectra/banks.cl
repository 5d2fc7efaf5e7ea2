// Spectra: registers that are transformed along the rows too, as the square pass has them when it multiplies.
// A driver limits the size of one buffer, so they lie end to end in up to BANKS buffers.

FN global Elem *spectrum_in(global Elem *bank, uint index) {
    return (global Elem *)((global char *)bank + index * (size_t)SPECTRUM_BYTES);
}

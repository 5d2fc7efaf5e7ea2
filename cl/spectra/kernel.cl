// Template: the square pass in one MODE, with spectra from the banks. `kept_bank` may be null.

KERNEL(SQUARE_GROUP) NAME(global Elem *data, global const Root *roots_in, global const Root *roots_out,
                          global const TileRows *restrict tiles, global Elem *bank, uint index,
                          global Elem *kept_bank, uint kept_index) {
    SquareArgs args = {data, {roots_in, roots_out}, tiles, spectrum_in(bank, index), spectrum_in(kept_bank, kept_index)};
    SQUARE_PASS(args, MODE);
}

// The data is linear in the words, so it adds as it lies. The words then want a carry.
KERNEL(PLAIN_GROUP) add_data(global Elem *data, global const Elem *other, uint subtracts) {
    size_t index = get_global_id(0);
    if (index >= PLANE / LANES) return;
    Elem a = load(data, index), b = load(other, index);
    store(data, index, reduce(subtracts ? sub(a, b) : add(a, b)));
}

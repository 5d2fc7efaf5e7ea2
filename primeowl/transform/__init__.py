"""The mathematics of the weighted transform; nothing here needs a device."""

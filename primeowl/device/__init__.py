"""OpenCL devices: finding them and building programs for them."""

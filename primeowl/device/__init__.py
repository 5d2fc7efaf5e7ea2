"""OpenCL devices: finding them and building programs for them."""

import os

# pyopencl reads this when it is imported. Its own cache fails when the folder is read-only or the file is damaged.
os.environ.setdefault("PYOPENCL_NO_CACHE", "1")

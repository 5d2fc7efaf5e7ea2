"""Breaks kernels in the probe's child, which imports this file when its folder is on the path.

SABOTAGE is JSON: a list of [pattern, fault]. A pattern is searched for in "<platform> <arithmetic> <path> <spec>".
"""

import json
import os
import re

from primeowl.device import source
from primeowl.engine import opencl

FAULTS = {
    "asm": 'size_t broken(size_t id) { __asm__ volatile("no.such.op %0;" : "+?!"(id)); return id; }',
    "abort": "size_t broken(size_t id) { __builtin_trap(); return id; }",
    "hang": "size_t broken(size_t id) { volatile int forever = 1; while (forever) {} return id; }",
    "wrong": "size_t broken(size_t id) { return id == 1 ? 0 : id; }",
}

sound_source, sound_init = source.program_source, opencl.OpenCLEngine.__init__


def sabotaged_init(self, device, plan, exponent):
    name = f"{device.platform} {plan.arithmetic} {plan.path.value} {plan.spec}"
    for pattern, fault in json.loads(os.environ["SABOTAGE"]):
        if re.search(pattern, name):
            prefix = f"{FAULTS[fault]}\n#define get_group_id(axis) broken(get_group_id(axis))\n"
            source.program_source = lambda *arguments, prefix=prefix: prefix + sound_source(*arguments)
            break
    sound_init(self, device, plan, exponent)


opencl.OpenCLEngine.__init__ = sabotaged_init

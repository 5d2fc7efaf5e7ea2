"""A PRP test's savefiles: PRPLL's version 13, and the older ones of gpuowl 7 and 6."""

from primeowl.files.checkpoint import Layout
from primeowl.work.gerbicz.saves import PRP_13, GerbiczSaves
from primeowl.work.prp.fermat import BASE


class PrpSaves(GerbiczSaves):
    suffix = "prp"
    layouts = (
        PRP_13,
        Layout("OWL PRP 12 {p} {k} {block} {res64} {errors} {crc}\n", has_crc_word=False),
        Layout("OWL PRP 10 {p} {k} {block} {res64} {errors}\n", has_crc_word=False),
    )
    peers_names = ("{p}.owl", "{p}-old.owl")
    seed = BASE

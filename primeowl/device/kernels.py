"""A plan's tables, buffers and launches, for one exponent. A launch's first argument, the register, is left open."""

import math

import numpy as np

from primeowl.device.stream import Buffer, Launch, Program, Stream
from primeowl.device.transfer import Transfer
from primeowl.transform import indices, memory, persistent, weights
from primeowl.transform.plan import PLAIN_GROUP, Plan
from primeowl.transform.twiddles import TwiddleLayout

CARRY_PARAMETERS = 8  # of cl/carry/walk.cl; a kernel's own follow them
SQUARE_PARAMETERS = 4  # likewise, of cl/square/kernel.cl
NO_TARGET = np.array([2**32 - 1, 0], np.uint32)


class Kernels:
    def __init__(self, stream: Stream, plan: Plan, exponent: int, transfer: Transfer) -> None:
        self._stream, self._plan = stream, plan
        twiddles = TwiddleLayout(plan)
        roots_in = stream.table(twiddles.table(outward=False))
        roots_out = roots_in if plan.transform.conjugate_inverts else stream.table(twiddles.table(outward=True))
        rows = stream.table(weights.row_table(plan, exponent))
        product_columns, register_columns = (
            stream.uniform_table(weights.column_table(plan, exponent, of_product=which)) for which in (True, False)
        )
        self.tiles = stream.table(indices.tile_rows(plan).astype(np.uint32))
        places = stream.table(indices.places(plan).astype(np.uint32))

        run_count, carry_bytes = plan.words // (2 * plan.carry.lines), memory.carry_bytes(plan)
        empty = np.iinfo(f"i{carry_bytes}").min
        mailboxes = stream.table(np.full(memory.mailboxes(plan), empty, f"i{carry_bytes}"))
        words, carries = stream.allocate(plan.words * plan.join.word_bytes), stream.allocate(run_count * carry_bytes)
        self.spectrum = stream.allocate(plan.register_bytes)
        self.worst_errors = stream.table(np.zeros(memory.ERROR_BINS, np.uint32))

        self._of_rows = (roots_in, roots_out, self.tiles, self.spectrum)
        self._of_product = (roots_in, roots_out, rows, product_columns, words, mailboxes, self.worst_errors)
        of_register = (roots_in, roots_out, rows, register_columns, words, carries, self.worst_errors)

        self.prepare, self.multiply = self.square_pass("prepare_pass"), self.square_pass("multiply_pass")
        self.watched_carry = self.carry_pass("watched_carry_pass")
        self.to_words = Launch(stream, "to_words", plan.carry_tiles, plan.carry.group).set(*of_register, start=1)
        self.from_words = Launch(stream, "from_words", plan.carry_tiles, plan.carry.group).set(*of_register, 1, start=1)
        of_words = (words, carries, places, transfer.number, exponent)
        self.unpack = Launch(stream, "unpack", plan.words // PLAIN_GROUP).set(*of_words)
        self.pack = Launch(stream, "pack", transfer.chunks // PLAIN_GROUP).set(*of_words)
        vectors = plan.layout.elements(plan.transform) // plan.layout.lanes
        self.add = Launch(stream, "add_data", math.ceil(vectors / PLAIN_GROUP))

        # The launches before the square pass, between it and the carry pass, and after that.
        self.before: list[Launch] = []
        self._between: list[Launch] = []
        self._after: list[Launch] = []
        if plan.middle > 1:
            self.factor = stream.allocate(plan.register_bytes)
            groups = plan.transform.rows * plan.square.length // PLAIN_GROUP
            self.before.append(Launch(stream, "middle_in", groups).set(roots_in, start=1))
            self._between.append(Launch(stream, "middle_out", groups).set(roots_out, start=1))
        if not plan.waits:
            first_tiles = Launch(stream, "from_words", plan.carry_groups, plan.carry.group)
            self._after.append(first_tiles.set(*self._of_product, plan.schedule.carry_walk, start=1))

    def square_pass(self, name: str, program: Program | None = None) -> Launch:
        plan, stream = self._plan, self._stream
        groups = persistent.square_groups(plan) if plan.square.producers else plan.square_tiles
        launch = Launch(stream, name, groups, plan.items(plan.square), program or stream.square_program)
        return launch.set(*self._of_rows, start=1)

    def carry_pass(self, name: str, program: Program | None = None) -> Launch:
        launch = Launch(self._stream, name, self._plan.carry_groups, self._plan.items(self._plan.carry), program)
        return launch.set(*self._of_product, NO_TARGET, start=1)

    def square_many(self, program: Program | None = None) -> Launch:
        groups, items = self._plan.schedule.persistent_groups, persistent.items(self._plan)
        return Launch(self._stream, "square_many", groups, items, program).set(*self._of_product, start=1)

    def product(self, square_pass: Launch, carry_pass: Launch, data: Buffer) -> list[Launch]:
        """The launches of one squaring or multiplication of that register."""
        return [launch.set(data) for launch in (*self.before, square_pass, *self._between, carry_pass, *self._after)]

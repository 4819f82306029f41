"""Sums of chosen rows of a float32 table."""

from ptree.arrays import Floats
from ptree.runtime.jit import kernel
from ptree.runtime.threads import parallel
from ptree.runtime.vectors import LANES, NARROW, blank, matrix_of, read, write, zeros
from ptree.store.rows import Rows, row


def support_product(rows: Rows, table: Floats) -> Floats:
    """The 0/1 matrix of `rows` times a table."""
    padded, sums = matrix_of(table), blank(rows.height, table.shape[1])
    parallel(lambda run: _add_up(rows.part(run), padded, sums[run]), rows.tasks())
    return sums[:, : table.shape[1]]


@kernel
def _add_up(rows: Rows, table: Floats, sums: Floats) -> None:
    for member in range(len(sums)):
        for column in range(0, sums.shape[1], LANES):
            total = zeros(NARROW)
            for number in row(rows, member)[0]:
                total += read(table, number, column)
            write(sums, member, column, total)

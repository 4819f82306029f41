"""How a fit went: its learning curve, and the settings that it chose."""

from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from ptree.files.plots import drawing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class History(NamedTuple):
    training: list[float]  # RMSE by epoch, of the final fit on its own ratings
    validation: list[float]  # of the trial that chose the settings, on ratings that it had not seen
    chosen: dict[str, float]  # the value used for each setting that may be left unset

    def __repr__(self) -> str:
        return (
            f"History({', '.join(f'{name}={value:.4g}' for name, value in self.summary.items())})"
        )

    @property
    def summary(self) -> dict[str, float]:
        """The chosen settings, and the errors at the last epoch."""
        errors = {"training_rmse": self.training[-1]}
        if self.validation:
            errors["validation_rmse"] = self.validation[len(self.training) - 1]
        return self.chosen | errors

    @property
    def curve(self) -> pl.DataFrame:
        rows = list(zip_longest(self.training, self.validation))
        schema = {"training": pl.Float64, "validation": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row").with_row_index("epoch", 1)

    def plot(self, title: str = "") -> "Figure":
        with drawing() as figure:
            axes = figure.subplots()
            for label, errors in (("training", self.training), ("validation", self.validation)):
                if errors:
                    axes.plot(range(1, len(errors) + 1), errors, ".-", label=label)
            if len(self.validation) > len(self.training):
                axes.axvline(len(self.training), color="grey", linestyle=":", label="stopped")
            axes.set(xlabel="epoch", ylabel="RMSE", title=title)
            axes.locator_params(axis="x", integer=True)
            axes.legend()
        return figure

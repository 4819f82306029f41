"""The settings of one side's voting."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ptree.predict.models.settings import Recipe, Settings
from ptree.predict.voting.similarities import similarity_of

_MOST = 2**31  # members of an axis


def _known_similarity(given: Any) -> Any:
    similarity_of(given)
    return given


SimilarityName = Annotated[str, AfterValidator(_known_similarity)]
AnySimilarity = Annotated[Any, AfterValidator(_known_similarity)]
VoteKind = Literal[
    "residual", "scaled-residual", "raw", "shifted", "co-shifted", "z-score", "interpolated"
]


class Gaussians(Settings):
    bandwidth: float = Field(1.0, gt=0, description="Divides the exponent of every Gaussian.")
    perpendicular_rate: float = Field(
        0.1, ge=0, description="Multiplies the exponent of the perpendicular Gaussian."
    )

    def rate(self, similarity: Any) -> float:
        return (self.perpendicular_rate if similarity == "perpendicular" else 1) / self.bandwidth


class Prune(Gaussians):
    window_start: int = Field(0, description="Where the window starts, relative to the target.")
    window_width: int = Field(0, ge=0, description="How many IDs it spans; 0 is no window.")
    window_by: Literal["id", "rank"] = Field(
        "id", description="Whether the window counts numeric IDs or places in the ID order."
    )
    skip: int = Field(0, ge=0, le=_MOST, description="Members to skip, from the lowest ID.")
    skip_share: float = Field(0.0, ge=0, le=1, description="And this share of them besides.")
    skip_compared: int = Field(
        0,
        ge=0,
        le=_MOST,
        description="The same, of the other axis, in this prune's comparisons only.",
    )
    skip_compared_share: float = Field(0.0, ge=0, le=1, description="And this share besides.")
    thresholds: dict[SimilarityName, float] = Field(
        {}, description="Keep members whose similarity to the target is at least this."
    )
    order_by: AnySimilarity = Field("pearson", description="The similarity that ranks members.")
    count: int = Field(0, ge=0, le=_MOST, description="How many of the best to keep; 0 keeps all.")

    @property
    def active_thresholds(self) -> dict[str, float]:
        """Those below their similarity's range keep everything."""
        return {
            name: least
            for name, least in self.thresholds.items()
            if least >= similarity_of(name).lowest
        }

    @property
    def skips(self) -> bool:
        return bool(self.skip or self.skip_share)

    @property
    def is_active(self) -> bool:
        return bool(self.window_width or self.skips or self.active_thresholds or self.count)


class Candidates(Settings):
    heaviest: int = Field(
        0, ge=0, le=_MOST, description="Only so many of the largest supports may vote."
    )
    clusters: int = Field(
        0,
        ge=0,
        le=_MOST,
        description="Voters must share the target's cluster, of so many by k-means.",
    )
    central: int = Field(
        0, ge=0, le=_MOST, description="Only so many nearest its centre; 0 is all."
    )
    genres: Literal["off", "given", "found"] = Field(
        "off", description="Use only items that share a genre with the asked item."
    )
    genre_count: int = Field(12, ge=1, description="Clusters of items that stand for found genres.")

    @model_validator(mode="after")
    def _central_needs_clusters(self) -> Self:
        if self.central and not self.clusters:
            raise ValueError("central needs clusters")
        return self


class SideSettings(Gaussians):
    similarity: AnySimilarity = Field(
        "residual-cosine", description="How a voter is compared with the target."
    )
    base: Recipe = Field(
        "baseline", validate_default=True, description="The model whose residuals are voted on."
    )
    bits: int = Field(3, ge=2, le=12, description="The slices of a rounded residual.")
    step: float | None = Field(
        None, gt=0, description="Its rounding step, in σ of the residuals; by default to suit bits."
    )
    significance: int = Field(
        0, ge=0, le=_MOST, description="Multiply a weight by min(n, this) / this; 0 is off."
    )
    shrinkage: float = Field(100.0, ge=0, description="Multiply a weight by n / (n + this).")
    power: float = Field(2.0, gt=0, description="Raise a weight's size to this power.")
    fisher: bool = Field(False, description="Weigh by the Fisher bound of the similarity.")
    negative: bool = Field(False, description="Let negative weights vote, reversed.")
    voters: int = Field(30, ge=0, le=_MOST, description="How many of the heaviest vote; 0 is all.")
    vote: VoteKind = Field("residual", description="What a voter's rating says of the target's.")
    damping: float | None = Field(
        None,
        ge=0,
        description="The weight of a vote for the base: 0.025, or 0.3 if that learns tastes.",
    )
    interpolation_shrinkage: float = Field(
        200.0, ge=0, description="Co-ratings' worth of pull on the products that are interpolated."
    )
    interpolation_ridge: float = Field(
        0.1, gt=0, description="The penalty on interpolation weights, in residual variances."
    )
    neighbours: int = Field(
        0,
        ge=0,
        le=_MOST,
        description="Keep so many neighbours of each target in the model; only they vote.",
    )
    candidates: Candidates = Field(Candidates(), description="Who may vote at all.")
    prune_dimensions: Prune = Field(Prune(), description="First prune: the target's support.")
    prune_voters: Prune = Field(Prune(), description="Second prune: the voters.")
    prune_co_support: Prune = Field(Prune(), description="Third prune: each voter's co-support.")

    @property
    def prunes(self) -> dict[str, Prune]:
        return {name: group for name, group in self if isinstance(group, Prune)}

    @property
    def resolved_step(self) -> float:
        """About the step that rounds a bell curve with the least error."""
        return self.step or {2: 1.2, 3: 0.6, 4: 0.35}.get(self.bits, 6.4 / 2**self.bits)

    @property
    def resolved_damping(self) -> float:
        """A base that has learned tastes leaves residuals that are mostly noise."""
        usual = 0.025 if self.base["model"] in ("mean", "baseline") else 0.3
        return usual if self.damping is None else self.damping

    @property
    def depends_on_pair(self) -> bool:
        """Whether who votes, or how heavily, is decided afresh for each pair."""
        masks = self.candidates.clusters or self.candidates.genres != "off"
        return bool(masks or any(prune.is_active for prune in self.prunes.values()))

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.vote == "interpolated" and not 0 < self.voters <= 200:
            raise ValueError("the interpolated vote needs voters between 1 and 200")
        if self.neighbours and self.depends_on_pair:
            raise ValueError(
                "neighbours are kept for all pairs, so no prune, cluster or genre applies"
            )
        return self


class UserVoteSettings(SideSettings):
    voters: int = Field(
        60, ge=0, le=_MOST, description=SideSettings.model_fields["voters"].description
    )
    vote: VoteKind = Field(
        "scaled-residual", description=SideSettings.model_fields["vote"].description
    )

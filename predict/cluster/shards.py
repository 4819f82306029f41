"""A list of pairs, answered in shards."""

import numpy as np

from ptree.arrays import Array, Ints
from ptree.predict.cluster.jobs import spread, worker_count
from ptree.predict.models.answers import Answers, Estimates
from ptree.predict.models.model import AnyModel
from ptree.runtime.progress import task
from ptree.runtime.threads import weighted_chunks
from ptree.store.pairs import Cells, Pairs
from ptree.store.rows import Axis, starts_of

_SHARDS_A_WORKER = 4  # so that a slow or a lost worker costs only a part of its share


def answer_in_shards(model: AnyModel, pairs: Pairs | Cells) -> Answers:
    """`model.answer(pairs)`, on the cluster if there is one."""
    cells = model.store.cells(pairs) if isinstance(pairs, Pairs) else pairs
    if not cells.size or not (workers := worker_count()):
        return model.answer(cells)
    axes = _target_axes(model)
    # With targets on both axes, each further shard sweeps one axis's targets again.
    count = workers * (_SHARDS_A_WORKER if len(axes) < 2 else 1)
    shards, parts = _shards(cells[min(axes, default=Axis.USER)], count), []
    with task("answering in shards", cells.size) as advance:
        for part in spread(_answer, model, (cells.take(shard) for shard in shards)):
            parts.append(part)
            advance(len(part.predictions))
    return _joined(parts, shards)


def _answer(model: AnyModel, cells: Cells) -> Answers:
    return model.answer(cells)


def _target_axes(model: AnyModel) -> set[Axis]:
    """The axes on which a model, or a blend's members, compare a target with voters."""
    own = {side.axis for side in getattr(model, "sides", ())}
    return own.union(*map(_target_axes, getattr(model, "members", ())))


def _shards(targets: Ints, count: int) -> list[Ints]:
    """Positions in about equal shards, with all of a target's in one."""
    order = np.argsort(targets, kind="stable")
    starts = starts_of(np.unique(targets, return_counts=True)[1])
    runs = weighted_chunks(starts, len(targets) / count)
    return [order[starts[run.start] : starts[run.stop]] for run in runs]


def _joined(parts: list[Answers], shards: list[Ints]) -> Answers:
    order = np.argsort(np.concatenate(shards))
    predictions, has_user, has_item = (
        _gathered(list(field), order) for field in zip(*(part[:3] for part in parts), strict=True)
    )
    is_usable = has_user & has_item
    estimated = np.argsort(np.concatenate([shard[is_usable[shard]] for shard in shards]))
    estimates = [part.estimates for part in parts if len(part.estimates.scores)]
    return Answers(predictions, has_user, has_item, _joined_estimates(estimates, estimated))


def _joined_estimates(parts: list[Estimates], order: Ints) -> Estimates:
    if not parts:
        return Estimates(np.empty(0))
    scores, answered, evidence, funnels = zip(*parts, strict=True)
    sizes = [len(part) for part in scores]
    return Estimates(
        _gathered(list(scores), order),
        None if answered[0] is None else _gathered(list(answered), order),
        None if evidence[0] is None else _gathered(list(evidence), order),
        funnels[0]
        and {
            step: float(np.average([funnel[step] for funnel in funnels], weights=sizes))
            for step in funnels[0]
        },
    )


def _gathered(parts: list[Array], order: Ints) -> Array:
    return np.concatenate(parts)[order]

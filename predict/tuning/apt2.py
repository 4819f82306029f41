"""APT2: one setting at a time, in multiplicative steps that shrink when they fail."""

import math

from ptree.predict.tuning.journal import Trial
from ptree.predict.tuning.knobs import Changes, Knob
from ptree.predict.tuning.trials import Examiner

USUAL_PASSES = 2

_MOST_PASSES = 6
_WORTH_A_PASS = 1e-3
_SHRINKING = 0.9
_WORTHWHILE = 1e-4  # the share by which a loss must fall, or epochs would double for ever
_LONGEST_STEP = 1e-3


def apt2(
    examiner: Examiner,
    start: Changes,
    knobs: list[Knob],
    passes: int | None,
    tries: int,
    step: float,
) -> Trial:
    """The best trial found. An unset knob starts at the value that the model chose for itself."""
    given = {knob.key: knob.value for knob in knobs if knob.value is not None}
    (best,) = examiner.run([start | given])
    steps = dict.fromkeys(knobs, step)
    for done in range(1, (passes or _MOST_PASSES) + 1):
        before = examiner.loss(best)
        for knob in knobs:
            # Fixing what the model chose also spares each trial the model's own search.
            chosen = {k.key: best.chosen[k.key] for k in knobs if k.key in best.chosen}
            given = {key: value for key, value in best.changes.items() if value is not None}
            (best,) = examiner.run([best.changes | chosen | given])
            if best.changes.get(knob.key) is not None:
                best, steps[knob] = _adjusted(examiner, best, knob, tries, steps[knob], step)
        has_settled = math.isclose(examiner.loss(best), before, rel_tol=_WORTH_A_PASS)
        if passes is None and done >= USUAL_PASSES and has_settled:
            break
    return best


def _adjusted(
    examiner: Examiner, best: Trial, knob: Knob, tries: int, step: float, first_step: float
) -> tuple[Trial, float]:
    """The best trial after some tries of one knob, and the step to go on with."""
    for _ in range(tries):
        values = knob.neighbours(best.changes[knob.key], step)
        batch = filter(examiner.allows, (best.changes | {knob.key: value} for value in values))
        rival = min(examiner.run(list(batch)), key=examiner.loss, default=best)
        present, lowest = examiner.loss(best), examiner.loss(rival)
        is_level = math.isclose(lowest, present, rel_tol=_WORTHWHILE)
        if lowest < present and not is_level:
            best, step = rival, max(step, first_step)
        elif is_level and not knob.is_integer:
            # Where every fit diverges, or a penalty kills every factor, only a leap gets out.
            step = max(step**2, min(_LONGEST_STEP, first_step))
        else:
            step **= _SHRINKING
    return best, step

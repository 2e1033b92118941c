"""What a boundary costs in the weigher's energies, chosen by the IoU of real cuts."""

from dataclasses import replace
from itertools import product

import numpy as np
from quality import iou

from napari_divmbest import Settings
from napari_divmbest.candidates.pool import Pool
from napari_divmbest.candidates.readings import prices_at, recipes_for
from napari_divmbest.candidates.recipe import Candidate
from napari_divmbest.evidence.cues.weighed import Placed
from napari_divmbest.evidence.gathering import gather, learn_cues

LEVELS = 1, 4, 12
LIMITS = 1, 4  # in a plane. Dearer boundaries gain next to nothing, and take far longer to cut.
BIASES = -0.4, 0, 0.4, 0.8


def trial_of(lesson):
    """Its kind, its thickness, the IoU at each bias and level, and whether it is 3D."""
    learn_cues(sources := lesson.sources())
    evidence = gather(sources, [Placed.name])
    recipe = recipes_for(evidence, Settings())[0]
    tried = [
        Candidate(replace(recipe, bias=bias, prices=prices_at(level)))
        for bias, level in product(BIASES, LEVELS)
    ]
    answers = Pool(evidence, Settings()).solve(tried, None)
    ious = [iou(answer.labels + 1, lesson.truth) for answer in answers]
    thickness = evidence.weighings[Placed.name].thickness
    return lesson.kind, thickness, np.reshape(ious, (len(BIASES), -1)), lesson.truth.ndim == 3


def fit_prices(trials, held_out):
    """The bias; the level at a thickness of 1, its power, its factor in 3D, and its limits."""
    trials = [one for one in trials if one[0] not in held_out]

    def score(rule):
        row, level, growth, factor = rule
        return sum(
            np.interp(
                np.log(np.clip(level * size**growth, *LIMITS) * factor**is_3d),
                np.log(LEVELS),
                ious[row],
            )
            for _, size, ious, is_3d in trials
        )

    # Thin objects are few among the trials, so no rule may make their boundaries dear.
    rules = product(range(len(BIASES)), (0.5, 0.7, 1, 1.4, 2), (1, 1.5, 2), (1, 2, 3))
    row, *rule = max(rules, key=score)
    return {"pricing": np.array([BIASES[row], *rule, *LIMITS], np.float32)}

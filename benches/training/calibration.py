"""Print the constants of rust/core/halftone/restore/replay.rs, fitted by logistic regression."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from benches import halftoners, replay
from benches.training.pictures import picture
from spinsift.halftone import dither
from spinsift.halftone._kernels import KERNELS

DIFFUSED, OTHERS = 2400, 1000


def any_picture(rng):
    return picture(int(rng.choice([128, 256, 384])), rng, hard_share=0.05)


def diffused(rng):
    """The measures of a halftone, and the number of its true scan and kernel among them."""
    kernel, serpentine = rng.integers(len(KERNELS)), bool(rng.random() < 0.4)
    levels = int(rng.choice([2, 3, 4, 8], p=[0.85, 0.04, 0.08, 0.03]))
    dots = dither(any_picture(rng), kernel=KERNELS[kernel], serpentine=serpentine, levels=levels)
    return replay.measures(np.round(dots / 255 * (levels - 1))), 64 * serpentine + kernel


def other(rng):
    """The measures of a halftone that is not error diffusion, or no longer."""
    original, levels = any_picture(rng), 2
    match str(rng.choice(["bayer8", "bayer4", "blue-noise", "blue-noise", "riemersma", "copy"])):
        case "riemersma":
            dots = halftoners.riemersma(original)
        case "copy":
            side = round(len(original) * rng.uniform(1.05, 1.6))
            dots = halftoners.resized(dither(original), (side, side), 0)
        case mask:
            levels = int(rng.choice([2, 2, 2, 4]))
            dots = dither(original, kernel=mask, levels=levels)
    return replay.measures(np.round(dots / 255 * (levels - 1)))


def fit_scores(measures, truths):
    """For each kernel, the factors of the two measures and an offset."""
    centre, cases = measures.mean((0, 1, 2)), np.arange(len(truths))
    terms = np.concatenate([measures - centre, np.ones_like(measures[..., :1])], axis=-1)

    def loss(factors):
        scores = np.einsum("cskt,kt->csk", terms, factors.reshape(-1, 3))
        chances = log_softmax(-scores.reshape(len(cases), -1), axis=1)
        surprise = -np.exp(chances)
        surprise[cases, truths] += 1
        gradient = np.einsum("csk,cskt->kt", surprise.reshape(scores.shape), terms)
        return -chances[cases, truths].sum(), gradient.ravel()

    factors = minimize(loss, np.tile([20.0, 0, 0], len(KERNELS)), jac=True).x.reshape(-1, 3)
    factors[:, 2] -= factors[:, :2] @ centre
    return (factors - [0, 0, factors[0, 2]]) / factors[0, 0]


def evidence(measures, factors):
    """The number of each best fit; and its leads over other scans, its measures and its kernel."""
    scores = (measures * factors[:, :2]).sum(axis=-1) + factors[:, 2]
    best, cases = scores.reshape(len(scores), -1).argmin(axis=1), np.arange(len(scores))
    scan, kernel = np.divmod(best, len(KERNELS))
    ranked = np.sort(scores[cases, :, kernel])
    leads = np.log(ranked[:, [1, 2, 8]] - ranked[:, :1] + 0.003)
    return best, np.c_[leads, measures[cases, scan, kernel], np.eye(len(KERNELS))[kernel]]


def fit_odds(measures, truths, others, factors):
    """The factors that turn the evidence into the log-odds of error diffusion."""
    best, found = evidence(measures, factors)
    terms = np.r_[found[best == truths], evidence(others, factors)[1]]
    is_diffusion = np.arange(len(terms)) < len(terms) - len(others)
    model = LogisticRegression(C=10, fit_intercept=False, class_weight="balanced", max_iter=5000)
    return model.fit(terms, is_diffusion).coef_[0]


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    measures, truths = map(np.array, zip(*(diffused(rng) for _ in range(DIFFUSED)), strict=True))
    factors, rng = fit_scores(measures, truths), np.random.default_rng(1)
    odds = fit_odds(measures, truths, np.array([other(rng) for _ in range(OTHERS)]), factors)
    print("CALIBRATIONS", np.c_[factors, odds[5:]].round(4).tolist())
    print("EVIDENCE", odds[:5].round(4).tolist())

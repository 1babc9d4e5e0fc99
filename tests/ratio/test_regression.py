"""The learnt mean of many outputs, against the true one."""

import numpy as np
import torch

from priorsmith.ratio.layers import repeatable
from priorsmith.ratio.regression import fit_mean

ROWS, OUTPUTS = 1000, 300
LEAST_SQUARES = OUTPUTS / ROWS  # the squared error of a slope that is fitted channel by channel


def slope_error(shape):
    rng = np.random.default_rng(0)
    theta = rng.standard_normal((ROWS + 200, 1))
    data = theta * shape + rng.standard_normal((len(theta), OUTPUTS))
    with repeatable(0):
        fit = fit_mean(np.hstack([theta, theta]), data, ROWS, rng, torch.device("cpu"))[0]
    means = data - fit.whitener.undo(fit.residuals)
    return ((np.polyfit(theta[:, 0], means, 1)[0] - shape) ** 2).sum()


def test_a_smooth_signal_is_learnt_far_better_than_channel_by_channel():
    assert slope_error(0.3 * np.exp(-(np.linspace(-3, 3, OUTPUTS) ** 2))) < LEAST_SQUARES / 5


def test_so_is_a_line_on_it():
    line = 0.6 * (np.arange(OUTPUTS) == 77)
    assert slope_error(line + 0.3 * np.exp(-(np.linspace(-3, 3, OUTPUTS) ** 2))) < LEAST_SQUARES / 5


def test_a_rough_signal_is_not_smoothed_away():
    assert (
        slope_error(0.3 * np.random.default_rng(1).standard_normal(OUTPUTS)) < 1.3 * LEAST_SQUARES
    )

"""What a classifier made of measured responses, and of competing simulators."""

import numpy as np
from matplotlib.figure import Figure
from scipy.special import logit

from priorsmith.figures.priors import draw_stems
from priorsmith.figures.style import show_warnings, styled, text
from priorsmith.learned.calibration import Calibration
from priorsmith.learned.measured import MeasuredPrior

_MOST_TICKS = 20
_MOST_CURVES = 8
_ODDS_SHOWN = 5.0


@styled
def measured_figure(prior: MeasuredPrior) -> Figure:
    figure = Figure(figsize=(8.5, 3.8))
    weights, confusion = figure.subplots(1, 2, width_ratios=(1.1, 1))
    places = np.arange(len(prior.atoms))
    draw_stems(weights, places, prior.atoms.weights)
    weights.set(xlabel="input", title="Optimal weights")
    image = confusion.imshow(prior.confusion, cmap="Blues", vmin=0)
    confusion.set(xlabel="decoded input", ylabel="true input", title="Held-out rows, decoded")
    figure.colorbar(image, label="share of the true input's rows")
    ticks = places[:: -(-len(places) // _MOST_TICKS)]
    names = [text(name) for name in prior.atoms.points[ticks, 0]]
    for axes in (weights, confusion):
        axes.set_xticks(ticks, names, rotation=45, ha="right", rotation_mode="anchor")
    confusion.set_yticks(ticks, names)
    figure.suptitle(f"Capacity: {prior.headline}", fontsize=10)
    show_warnings(figure, prior.warnings)
    return figure


@styled
def calibration_figure(calibration: Calibration) -> Figure:
    figure = Figure(figsize=(5.6, 4.2))
    axes = figure.subplots()
    axes.axline((0, 0), slope=1, color="0.6", lw=0.8)
    counts, predicted, observed = calibration.counts, calibration.predicted, calibration.observed
    curves = []
    for k in range(min(len(calibration.names), _MOST_CURVES)):
        variances = counts[k] * observed[k] * (1 - observed[k])
        shown = variances > 2
        place = logit(predicted[k, shown]), logit(observed[k, shown])
        curves.append(axes.errorbar(*place, 2 / np.sqrt(variances[shown]), fmt="o", ms=3, lw=1))
    limits = (-_ODDS_SHOWN, _ODDS_SHOWN)
    axes.set(xlim=limits, ylim=limits, xlabel="log odds of a candidate, by the classifier")
    axes.set_ylabel("log odds among held-out simulations (± 2 errors)")
    outcome = "passed" if calibration.passed else "failed"
    axes.set_title(f"Calibration {outcome}" if curves else "No classifier was trained")
    axes.legend(curves, [text(name) for name in calibration.names[: len(curves)]], loc="upper left")
    show_warnings(figure, calibration.warnings)
    return figure

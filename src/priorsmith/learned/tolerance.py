"""Whether a capacity that is estimated from draws is as exact as was asked."""

from priorsmith.priors.result import unreached

LEAST_TOLERANCE = 0.1  # nats; about twice the doubt that 10,000 draws leave of one nat
RELATIVE_TOLERANCE = 0.1


def default_tolerance(information: float) -> float:
    """One that 10,000 draws can meet: their error grows with the information."""
    return round(max(LEAST_TOLERANCE, RELATIVE_TOLERANCE * information), 2)


def shortfall(tolerance: float, gap: float, error: float, count: int, unit: str) -> tuple[str, ...]:
    """A warning, unless the gap plus three standard errors is within the tolerance."""
    margin = gap + 3 * error
    if margin <= tolerance:
        return ()
    needed = float(f"{count * (margin / tolerance) ** 2:.1g}")
    advice = f"It would take about {needed:,.0f} {unit}." if needed < 1e8 else ""
    return (unreached(tolerance, gap, error, advice),)

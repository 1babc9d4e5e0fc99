"""swyft 0.4.5 imports a name that scipy has removed."""

import warnings


def allow_swyft_import() -> None:
    """Call this before `import swyft`. It imports neither swyft nor torch."""
    import scipy.integrate

    vars(scipy.integrate).setdefault("simps", scipy.integrate.simpson)
    warnings.filterwarnings("ignore", message=".*pkg_resources.*")

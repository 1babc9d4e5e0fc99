"""A study's candidates, for models with a likelihood."""

from priorsmith.models.likelihood import Fittable
from priorsmith.selection.candidate import Candidate, candidates_from
from priorsmith.settings.select import SelectSettings
from priorsmith.study.build import build_fittable


def build_candidates(settings: SelectSettings) -> dict[str, Candidate[Fittable]]:
    return candidates_from(settings, lambda _, model: build_fittable(model))

from priorsmith.core.errors import InputError as InputError
from priorsmith.core.points import WeightedPoints as WeightedPoints
from priorsmith.learned.samples import measured_prior as measured_prior
from priorsmith.models.model import Model as Model
from priorsmith.models.noise.binomial import Binomial as Binomial
from priorsmith.models.noise.gaussian import Gaussian as Gaussian
from priorsmith.models.noise.multinomial import Multinomial as Multinomial
from priorsmith.models.noise.poisson import Poisson as Poisson
from priorsmith.models.simulator import Simulator as Simulator
from priorsmith.nested.sampler import nested_sample as nested_sample
from priorsmith.nsnre.loop import infer as infer
from priorsmith.posterior.atoms import atom_posterior as atom_posterior
from priorsmith.posterior.fit import fit as fit
from priorsmith.priors.capacity import channel_capacity as channel_capacity
from priorsmith.priors.effective import effective_model as effective_model
from priorsmith.priors.rivals import score_rivals as score_rivals
from priorsmith.questions import optimal_prior as optimal_prior
from priorsmith.questions import rank_designs as rank_designs
from priorsmith.questions import select as select
from priorsmith.selection.candidate import Candidate as Candidate
from priorsmith.study.build import builtin as builtin

__version__: str

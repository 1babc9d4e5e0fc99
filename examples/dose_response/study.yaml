# A dose-response assay with binomial noise: its optimal prior, the posterior under it, rival
# priors, and how the atoms branch as more subjects are tested.
# From this folder: priorsmith --cores 2 --configfile study.yaml
studies:
  assay:
    model:
      predict: hill.py:predict
      args: {doses: [0.5, 1, 3]}
      parameters:
        midpoint: {distribution: loguniform, a: 0.1, b: 10}
        steepness: [0.5, 4]
      noise: {kind: binomial, trials: 10}  # subjects at each dose
    observation: [2, 4, 9]                 # made-up numbers of responders
    prior:
      rivals: [jeffreys, projected_nml, uniform, given]
    sweep: {over: noise.trials, values: [1, 2, 4, 10, 20, 40]}

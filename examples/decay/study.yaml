# One exponential decay, measured at three times. In this folder, run
#   priorsmith --cores 2 --configfile study.yaml
seed: 1
studies:
  decay:
    model:
      predict: decay.py:predict          # predict(theta, **args): (n, d) -> (n, m)
      args: {times: [0.5, 1, 3]}
      parameters:                        # in the order of theta's columns
        amplitude: [0, 1]                # bounds; uniform where a distribution is needed
        rate: {distribution: loguniform, a: 0.1, b: 10}   # a scipy.stats name and its arguments
      noise: {kind: gaussian, sigma: 0.05}
    observation: {file: decay.csv, column: signal}   # simulated at amplitude 0.8 and rate 0.7
    prior: {}                            # the optimal prior, with the default settings
    select:                              # score and compare candidate models
      candidates:
        full: {}                         # all of the space, with the Jeffreys prior
        optimal: {prior: optimal}
        unit_rate: {fix: {rate: 1}}      # a face or slice, with its own Jeffreys prior
        two_points: {points: [{amplitude: 0, rate: 1}, {amplitude: 1, rate: 1}]}   # equal weights
    infer: {simulations: 10000}          # NSNRE, within this total budget

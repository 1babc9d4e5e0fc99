# The toy problem of Scheutwinkel's NSNRE slides, which draws results/paper/nsnre_rounds.
studies:
  nsnre_toy:
    model:
      builtin: linear_gaussian      # x ~ N(F theta, I), with a standard normal F
      args: {dimension: 2, outputs: 3, bound: 50}
    observation: [0.4, 8.3, 3.6]
    infer:
      simulations: 4200
      rounds: 6
      cut: median                   # as on the slides; the default, `safe`, keeps the posterior
      tolerance: 0                  # run every round
      noise: gaussian               # known here, which saves trying the other families
      jobs: 1

# The mean of d decays, seen at 26 times. As d grows, the optimal prior keeps its information,
# while continuous priors lose theirs to parameters that the data cannot resolve.
# From this folder: priorsmith --cores 2 --configfile study.yaml   (a few minutes)
studies:
  decays:
    model:
      builtin: exponentials
      args:
        dimension: 4
        sigma: 0.1
        times: [1, 1.16, 1.32, 1.48, 1.64, 1.8, 1.96, 2.12, 2.28, 2.44, 2.6, 2.76, 2.92, 3.08, 3.24,
                3.4, 3.56, 3.72, 3.88, 4.04, 4.2, 4.36, 4.52, 4.68, 4.84, 5]
    prior:
      rivals: [jeffreys, projected_nml, uniform, lognormal]
    sweep: {over: args.dimension, values: [1, 2, 4, 8, 16, 26]}

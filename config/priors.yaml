# Optimal priors in Mattingly et al. (2018): Fig. S3, and the atoms of three models as σ falls.
studies:
  fine_decays:
    model:
      builtin: exponentials
      args: {dimension: 2, times: [1, 2.718281828459045], sigma: 1/50}
    prior:
      grid: {spacing: 1/100, boundary_spacing: 1/200}  # in the predictions, as in Fig. S3
      iterations: [10, 100, 1000, 10000]               # of Blahut–Arimoto, kept for the figure

  coin_sweep:
    model: {builtin: bernoulli}
    sweep: {over: args.trials, values: [1, 2, 3, 5, 7, 10, 20, 30, 50, 100]}

  gaussian_sweep:
    model: {builtin: gaussian}
    sweep: {over: args.sigma, values: [1/2, 1/3, 1/4, 1/5, 1/7, 1/10, 1/14, 1/20]}

  decays_sweep:
    model: {builtin: exponentials}
    sweep: {over: args.sigma, values: [1/2, 1/5, 1/10, 1/20, 1/30]}

# Stochastic gene expression, which has no tractable likelihood. In this folder, run
#   priorsmith --cores 2 --configfile study.yaml
seed: 1
studies:
  gene:
    model:
      simulate: telegraph.py:simulate    # simulate(theta, rng, **args): (n, d) -> (n, m)
      args: {time: 3, cells: 20}
      parameters:
        k_on: {distribution: loguniform, a: 0.1, b: 10}
        k_off: {distribution: loguniform, a: 0.1, b: 10}
        transcription: {distribution: loguniform, a: 5, b: 50}
    observation: [2.238, 1.339, 0.15]    # simulated at k_on 0.6, k_off 2, transcription 30
    prior: {simulations: 30000}          # which settings of the gene can 20 cells tell apart?
    select:                              # does the gene switch at all?
      candidates:
        switching: {prior: given}
        equal_rates: {prior: given, tie: [[k_on, k_off]]}
        always_on: {prior: given, fix: {k_on: 10, k_off: 0.1}}
        optimal: {prior: optimal}
    infer: {simulations: 10000}
    design:                              # when should the cells be counted?
      alternatives:
        early: {args: {time: 0.5}}
        middle: {args: {time: 3}}
        late: {args: {time: 10}}

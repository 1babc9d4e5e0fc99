# The shape of the EDGES absorption trough, inferred from simulations alone.
# See docs/examples/edges-trough.md. Data: Bowman et al., Nature 555, 67 (2018).
# Put figure1_plotdata.csv into data/, then in this folder run
#   priorsmith --cores 2 --configfile study.yaml
seed: 1
studies:
  edges_trough:
    model:
      simulate: trough.py:simulate       # simulate(theta, rng, **args): (n, d) -> (n, m)
      args:
        frequencies: &frequencies
          file: data/figure1_plotdata.csv
          column: Frequency [MHz]
          where: {Weight: 1}             # rows of weight 0 hold no data
          source: https://loco.lab.asu.edu/edges/edges-data-release/
        sigma: 0.025                     # K
      parameters:                        # flat priors, in the order of theta's columns
        amplitude: [0, 1]                # K
        centre: [60, 90]                 # MHz
        width: [5, 40]                   # MHz
        flattening: [1, 20]
    observation: {<<: *frequencies, column: "e: T21 [K]"}
    infer: {simulations: 10000}

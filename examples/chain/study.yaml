# Ten rates and six data: what is resolved, and what can be left out? See docs/examples/chain.md.
studies:
  rough:
    model: &chain
      predict: chain.py:last_species
      args: {times: [0.25, 0.5, 1, 2, 4, 8]}
      parameters:
        A_to_B: &rate [0.01, 100]
        B_to_A: *rate
        B_to_C: *rate
        C_to_B: *rate
        C_to_D: *rate
        D_to_C: *rate
        D_to_E: *rate
        E_to_D: *rate
        C_lost: *rate
        E_lost: *rate
      noise: {kind: gaussian, sigma: 0.2}
    prior: {}
  precise:
    model: {<<: *chain, noise: {kind: gaussian, sigma: 0.01}}
    prior: {}

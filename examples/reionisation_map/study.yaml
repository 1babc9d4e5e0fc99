# Three parameters from one noisy 21-cm map. The simulator is a toy. In this folder, run
#   priorsmith --cores 2 --configfile study.yaml
seed: 1
studies:
  map:
    model:
      simulate: toy.py:simulate          # returns maps (n, 32, 32), in mK
      args: {noise: 4}                   # mK in each pixel
      parameters:
        ionised: [0.1, 0.9]              # the ionised share of the volume
        radius: [4, 30]                  # Mpc, the scale of the ionised bubbles
        brightness: [10, 40]             # mK, of neutral gas at the mean density
    observation: {file: map.npy}         # from `python toy.py mock`
    infer: {simulations: 10000}

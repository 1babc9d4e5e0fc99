# What could a spectrum from 50 to 170 MHz, REACH's band, say about the first stars?
# See docs/examples/reach-mock.md. Emulator: Bevins et al., MNRAS 508, 2923 (2021).
# Copy the folder T_release from https://github.com/htjb/globalemu to data/T_release, then run
#   priorsmith --cores 2 --configfile study.yaml
seed: 1
studies:
  reach_mock:
    model:
      builtin: global_21cm
      args: &instrument {emulator: data/T_release, band: [50, 170], channels: 121, sigma: 0.025}
    observation: {file: mock.csv, column: temperature}   # written by mock.py
    infer: {simulations: 20000}
  reach_resolution:                                      # what such a spectrum can resolve
    model: {builtin: global_21cm, args: *instrument}
    prior: {}

# How much does the NF-κB response of a single cell say about the dose of TNF-α?
# The data are by Jetka et al., PLoS Comput. Biol. (2019): `data_nfkb` of their R package SLEMI,
# saved as data/data_nfkb.csv. In this folder, run
#   priorsmith --cores 2 --configfile study.yaml
seed: 1
studies:
  at_21_minutes:
    model:
      samples: &cells
        file: data/data_nfkb.csv
        source: github.com/sysbiosig/SLEMI (data_nfkb, saved as CSV)
        input: signal
        outputs: [response_21]
    prior: {}
  five_times:
    model:
      samples:
        <<: *cells
        outputs: [response_0, response_3, response_21, response_90, response_120]
    prior: {}

# How do STAT5A and STAT5B pair up, and how much of the model do the data need?
# See docs/examples/boehm.md. Model and data: Boehm et al., J. Proteome Res. 13, 5685 (2014).
# Put the folder Boehm_JProteomeRes2014 of Benchmark-Models-PEtab into data/.
studies:
  boehm:
    model:
      petab: &problem data/Boehm_JProteomeRes2014/Boehm_JProteomeRes2014.yaml
    fit:
      plot: {x_label: time (min), y_label: share (%)}
    select:
      search: {criterion: bic, fix: {"k_*": [lower, upper]}}
      plot: {x_label: time (min), y_label: share (%)}
  boehm_experiment:
    model:
      petab: *problem
      args: {sd_pSTAT5A_rel: 3.85, sd_pSTAT5B_rel: 6.59, sd_rSTAT5A_rel: 3.15}  # as fitted
    prior: {}

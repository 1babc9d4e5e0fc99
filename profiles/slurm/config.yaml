# priorsmith --profile slurm --configfile study.yaml
# `priorsmith profile` copies this to ./slurm, for you to change. That copy is then the one used.
executor: slurm
jobs: 100
retries: 2  # each with twice the memory and time; finished simulations are kept
keep-going: true
latency-wait: 60

default-resources:
  # slurm_account: my_account
  # slurm_partition: my_partition
  mem_mb: 2000 * 2 ** (attempt - 1)
  runtime: 10 * 2 ** (attempt - 1)  # minutes

# Every other rule has one thread, so that its numbers do not depend on the machine.
set-threads:
  simulate: 1  # for more at once, raise this or the study's `infer.jobs`
  learned_prior: 1
  learned_select: 1
  # Raise these for a model that has `calls`, or that takes one point at a time.
  emulate: 1
  emulate_calls: 1
  fit_restart: 1
  fit_posterior: 1
  fit_predictions: 1
  fit_bands_figure: 1
  infer_predictions: 1
  infer_bands_figure: 1
  prior_grid: 1
  prior_refine: 1
  prior_reading: 1
  prior_rivals: 1
  select_information_share: 1
  select_evidence_share: 1
  select_information: 1
  select_whole_fit: 1
  select_scores: 1
  select_maps: 1
  design_optimize: 1

# Each rule has its own entry, so that a change to one leaves the others alone.
set-resources:
  infer_train:
    # slurm_partition: my_gpu_partition
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 30 * 2 ** (attempt - 1)
  simulate:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 120 * 2 ** (attempt - 1)
  emulate:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 240 * 2 ** (attempt - 1)
  emulate_calls:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 120 * 2 ** (attempt - 1)
  fit_restart:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 30 * 2 ** (attempt - 1)
  select_information_share:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 30 * 2 ** (attempt - 1)
  select_evidence_share:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 30 * 2 ** (attempt - 1)
  learned_prior:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 120 * 2 ** (attempt - 1)
  learned_select:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 120 * 2 ** (attempt - 1)
  design_optimize:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 120 * 2 ** (attempt - 1)
  design_score:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 120 * 2 ** (attempt - 1)
  infer_sample:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 30 * 2 ** (attempt - 1)
  prior_refine:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 30 * 2 ** (attempt - 1)
  prior_variant:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 30 * 2 ** (attempt - 1)
  prior_rivals:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 30 * 2 ** (attempt - 1)
  prior_channel:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 30 * 2 ** (attempt - 1)
  learned_samples:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 30 * 2 ** (attempt - 1)
  select_information:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 30 * 2 ** (attempt - 1)
  fit_posterior:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 60 * 2 ** (attempt - 1)
  prior_reading:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 30 * 2 ** (attempt - 1)
  select_whole_fit:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 60 * 2 ** (attempt - 1)
  select_restart:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 60 * 2 ** (attempt - 1)
  select_scores:
    mem_mb: 4000 * 2 ** (attempt - 1)
    runtime: 30 * 2 ** (attempt - 1)

# Rules of one name that feed each other share one Slurm job, and one wait in the queue.
# A rule that you give a partition or a GPU of its own leaves its group.
groups:
  fit_posterior: fit
  fit_corner_figure: fit
  fit_profiles_figure: fit
  fit_predictions: fit
  fit_derived: fit
  fit_bands_figure: fit
  prior_grid: prior
  prior_iterate: prior
  prior_refine: prior
  prior_reading: prior
  prior_tables: prior
  prior_figures: prior
  prior_posterior: prior
  prior_posterior_figure: prior
  prior_channel: channel
  prior_channel_figure: channel
  prior_sweep: sweep
  prior_sweep_figures: sweep
  prior_sweep_rivals: sweep
  select_information: select
  select_scores: select
  select_maps: select
  select_scores_figure: select
  select_fits_figure: select
  select_maps_figure: select
  learned_samples: samples
  learned_samples_figure: samples
  design_rank: design
  design_figure: design
  design_optimum_figure: design
  design_summary: design
  infer_train: round_{number}
  infer_sample: round_{number}
  infer_posterior: posterior
  infer_figures: posterior
  infer_predictions: posterior
  infer_derived: posterior
  infer_bands_figure: posterior

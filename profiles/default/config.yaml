# Snakemake reads this profile by itself, as it stands beside the Snakefile.
rerun-incomplete: true
# The default scheduler starts a linear-programming solver for each choice of jobs.
scheduler: greedy

"""What the Snakemake rules and scripts share."""

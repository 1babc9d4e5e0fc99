"""The optimal prior, channel capacity and rival priors."""

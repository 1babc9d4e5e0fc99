"""What an optimal prior says of its model: what is resolved, and what could be left out."""

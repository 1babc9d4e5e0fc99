"""f_KL, mutual information and derivatives: one evaluator per way of integrating."""

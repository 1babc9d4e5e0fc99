# Model selection in the supplement of Mattingly et al. (2018): Figs. S1 and S2, and Eq. S3.
studies:
  two_decays:
    model:
      # y_t = (θ₁^t + θ₂^t) / 2. The supplement does not give the times; 1 and e fit its scores.
      builtin: exponentials
      args: {dimension: 2, times: [1, 2.718281828459045], sigma: 1/10}
    select:
      bic_m: 100  # 1/σ²: as if each output were the mean of 100 measurements of unit noise
      candidates:
        full: {}
        optimal: {prior: optimal}
        corners:
          points:
            - {theta_1: 0, theta_2: 0}
            - {theta_1: 1, theta_2: 0}
            - {theta_1: 1, theta_2: 1}
        upper: {fix: {theta_1: 1}}                # k₁ = 0
        lower_left: {fix: {theta_2: 0}}           # k₂ = ∞
        lower_right: {tie: [[theta_1, theta_2]]}  # k₁ = k₂
        one_point: {fix: {theta_1: 0.95, theta_2: 0.5}}  # nowhere special

  one_measurement:
    model: {builtin: gaussian, args: {sigma: 1/10}}  # y = θ in [0, 1]
    select:
      bic_m: 100
      candidates:
        full: {}
        optimal: {prior: optimal}
        ends: {points: [{theta: 0}, {theta: 1}]}

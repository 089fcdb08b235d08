# A study of your own. `svmrates plan FILE` shows its cost, and `svmrates run FILE` runs it.
name: example # Results go to results/<name>/.
seed: 1
experiments:
  # A schedule and the exponent that it claims, on the worst case that we find in the class.
  - name: my-schedule
    distribution: worst_case
    r: 1 # Smoothness. A list, such as [1, 2], gives a cell for each value.
    q: 0 # Tsybakov noise exponent.
    d: 1
    loss: quadratic # Or truncated_quadratic, hinge, a list, or my_file.py:MyLoss.
    schedule: {sigma: "c * m^(-1/(2*r+d))", lambda: "1/m"} # Or a name, such as theorem1.
    parameters: {c: 0.5}
    claim: "r/(2*r+d)" # The excess risk should fall as m^-claim.
    m: [2^12, 2^18, 2^24, 2^30] # A wide range narrows the interval more than replicates do.

  # A distribution given by its eta, and a claim about the squared L2 error with a log factor.
  - name: my-distribution
    distribution: {kind: formula, eta: "0.5 + 0.4*sin(w*x1)", w: 7}
    r: 2
    q: 1
    loss: quadratic
    schedule: theorem1
    metric: squared_l2 # Or excess_risk, excess_phi_risk.
    claim: "2*r/(2*r+d)"
    log_power: "d/2"
    m: [2^8, 2^12, 2^16, 2^20]
    replicates: 50 # Leave it out to have it set for each m.

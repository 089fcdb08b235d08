# A small study through every rule. Its intervals are wide: it tests the set-up, not the paper.
name: quick
precision: 0.12
experiments:
  - name: theorem1
    distribution: worst_case
    r: 1
    loss: [quadratic, hinge]
    schedule: theorem1
    m: [2^12, 2^18, 2^24]
  - name: wave
    distribution: wave
    r: 2
    q: 1
    d: 2
    loss: truncated_quadratic
    schedule: theorem2
    m: [256, 1024, 4096]
checks: [table1, comparison]
notebook: true

name: stored
experiments:
  - &small
    name: worst
    distribution: worst_case
    r: 1/3
    loss: [quadratic, hinge]
    schedule: theorem1
    m: [64, 128, 256]
    replicates: 4
  - {<<: *small, name: "=large", distribution: wave, r: 2, q: 1, d: 2, m: [256, 4096, 2^17]}
  - {<<: *small, name: dense, distribution: wave, r: 2, d: 5, loss: truncated_quadratic}
  - {<<: *small, name: rivals, distribution: cusp, r: 1, q: 1, loss: quadratic,
     schedule: [t2008, training_validation]}
  - &own
    <<: *small
    name: own
    distribution: {kind: "mine.py:Tilt", slope: [0.2, 0.8], rung: slope}
    loss: "mine.py:Exponential"
    schedule: {sigma: m^(-1/5)}
  - {<<: *own, name: pooled, distribution: wave, loss: ["a.py:L", "b.py:L"]}
  - {<<: *own, name: shadowed, distribution: {kind: formula, eta: 0.3+x*x1}, loss: logistic,
     parameters: {x: 0.4}}

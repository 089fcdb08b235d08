name: stored
experiments:
  - &small
    name: worst
    distribution: worst_case
    r: 1
    loss: quadratic
    schedule: theorem1
    m: [2^20, 2^24, 2^28]
    replicates: 4
  - {<<: *small, name: "=counts", distribution: wave, r: 2, loss: [quadratic, hinge],
     sampling: counts, m: [2^10, 2^13, 2^16]}
  - &points
    <<: *small
    name: race
    distribution: wave
    r: 2
    learner: [svm, sklearn.neighbors.KNeighborsClassifier]
    schedule: {sigma: m^(-1/5), n_neighbors: ceil(m^0.6)}
    m: [64, 128, 256]
  - {<<: *points, name: sweep, learner: svm, schedule: {sigma: m^(-a)}, parameters: {a: [0.2, 1/3]}}
  - {<<: *points, name: curved, learner: svm, schedule: theorem1, m: [64, 256, 2^24],
     embedding: {kind: circle, ambient: 3}}
  - {<<: *points, name: own, learner: svm, schedule: {sigma: m^(-1/5)}, m: [64, 256, 2^24],
     distribution: {kind: "mine.py:Tilt", search: {slope: [0.2, 0.8]}}, loss: "mine.py:Exponential"}

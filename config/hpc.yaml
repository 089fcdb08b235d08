# What a cluster adds: wider grids, finer intervals, m up to 2^50, and hinge in d = 2 far enough for
# its shift to be small. `svmrates plan --slurm config/hpc.yaml` gives the cost.
name: hpc
precision: 0.002
margin: 0.005
job_seconds: 900
experiments:
  - &smooth
    name: smooth-1d
    distribution: worst_case
    r: [1, 2, 4]
    q: [0, 1, 2, 4]
    d: 1
    loss: [quadratic, truncated_quadratic]
    schedule: theorem2
    m: [2^26, 2^32, 2^38, 2^44, 2^50]
  - {<<: *smooth, name: smooth-2d, r: [2, 4], d: 2, m: [2^26, 2^32, 2^38, 2^44]}
  - {<<: *smooth, name: rough, r: 0.5, m: [2^14, 2^20, 2^26, 2^32]}
  - {<<: *smooth, name: quadratic-3d, r: [2, 4], q: [0, 1], d: 3, loss: quadratic, m: [2^24, 2^28, 2^32]}
  - &hinge
    <<: *smooth
    name: hinge-1d
    loss: hinge
    schedule: theorem3
    m: [2^20, 2^26, 2^32, 2^38]
  - {<<: *hinge, name: hinge-2d, r: [2, 4], q: [0, 1], d: 2, m: [2^22, 2^26, 2^30, 2^34]}

  # The open questions, where the default study can afford only a sample of them.
  - <<: *smooth
    name: swiss-roll
    embedding: {kind: swiss_roll, ambient: 10}
    r: 2
    q: 0
    d: 2
    loss: quadratic
    schedule: theorem1
    m: [2^28, 2^34, 2^40]
    precision: 0.005
  - <<: *smooth
    name: validated
    r: [1, 2]
    q: [0, 1]
    loss: quadratic
    schedule: training_validation
    parameters: {finest: 0.4, ratio: [1.2, 2], penalties: [1, 3]}
    m: [2^20, 2^26, 2^32]
    precision: 0.02
  - name: neighbours
    distribution: worst_case
    r: 1
    q: [0, 1]
    learner: {kind: svmrates.neighbours.LineNeighbours, label: k-NN}
    schedule: {k: "ceil(m^(2*r/((q+2)*r+d)))"}
    claim: r*(q+1)/((q+2)*r+d)
    m: [2^14, 2^18, 2^22]
    precision: 0.01
checks: [table1, lemmas, sweep, counts]

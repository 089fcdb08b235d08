# Add --slurm-account and --slurm-partition through --default-resources: see docs/cluster.md.
executor: slurm
# Below most sites' limits on submitted jobs, as a refused sbatch counts as a failure. Raise it
# with --jobs.
jobs: 50
keep-going: true
local-cores: 2
retries: 2
latency-wait: 60
# sacct needs an accounting database, which not every cluster has.
slurm-status-command: squeue
# The interval between polls, which the workflow keeps constant. The executor uses squeue if
# MinJobAge is at least 3 intervals, and otherwise sacct.
slurm-init-seconds-before-status-checks: 20

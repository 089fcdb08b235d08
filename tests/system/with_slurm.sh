#!/bin/bash
# Run a command beside a one-node Slurm. Needs root, and Debian's slurmctld, slurmd, slurm-client,
# munge and iproute2. The daemons listen on every address, so they get a network of their own.
set -euo pipefail
if [ "${1:-}" != --inside ]; then
    exec unshare --net --mount "$0" --inside "$@"
fi
shift

state=$(mktemp -d)
chmod 755 "$state"
mount --bind "$state" /etc/slurm
ip link set lo up
# Slurm's resolver ignores a machine whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

node=$(hostname -s)
printf '%s\n' > /etc/slurm/slurm.conf \
    ClusterName=test "SlurmctldHost=$node(127.0.0.1)" SlurmUser=root \
    "AuthInfo=socket=$state/socket" "StateSaveLocation=$state/saved" "SlurmdSpoolDir=$state/spool" \
    "SlurmctldPidFile=$state/controller.pid" "SlurmdPidFile=$state/node.pid" \
    ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none MailProg=/bin/true \
    SelectType=select/cons_tres SelectTypeParameters=CR_CPU_Memory \
    SlurmdParameters=config_overrides \
    "NodeName=$node NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000" \
    "PartitionName=usual Nodes=ALL Default=YES" "PartitionName=mine Nodes=ALL"

finish() {
    scancel --user=root || true
    jobs -p | xargs -r kill
    wait
    umount /etc/slurm
    rm -rf "$state"
}
trap finish EXIT

await() {
    for _ in {1..100}; do
        "$@" && return
        sleep 0.3
    done
    tail "$state"/*.log
    return 1
}
node_is_idle() { timeout 2 sinfo --noheader --format=%t 2> /dev/null | grep -q idle; }

mungekey --create --keyfile="$state/key"
munged --foreground --key-file="$state/key" --socket="$state/socket" \
    --pid-file="$state/munge.pid" --seed-file="$state/seed" &> "$state/munge.log" &
await test -S "$state/socket"
slurmctld -D &> "$state/controller.log" &
slurmd -D &> "$state/node.log" &
await node_is_idle
"$@"

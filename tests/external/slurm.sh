#!/usr/bin/env bash
# Runs examples/snakemake on a one-node Slurm, kills a job halfway, and checks that a second run
# finishes it from its last window. `make test-slurm` starts it inside its own namespaces.
set -Eeuo pipefail

[ $$ -eq 1 ] || { echo "Run this through \`make test-slurm\`." >&2; exit 1; }
lap4d=$1
example=$(realpath "$(dirname "$0")/../../examples/snakemake")
work=$(mktemp -d)
chmod 755 "$work"
cd "$work"
trap 'echo "Failed; the logs are in $work" >&2' ERR

# Polls a command for up to two minutes.
await() {
    for _ in $(seq 1200); do "$@" && return; sleep 0.1; done
    return 1
}

start_slurm() {
    hostname localhost
    ip link set lo up
    # Slurm resolves no name while 127.0.0.1 is the only address.
    ip address add 127.0.0.2/8 dev lo
    mkdir etc state spool
    # Jobs do not inherit SLURM_CONF. Only this script's namespace sees the mount.
    mount --bind etc /etc/slurm
    mungekey --create --keyfile "$work/munge.key"
    munged --force --socket "$work/munge.socket" --key-file "$work/munge.key" \
        --pid-file "$work/munge.pid" --log-file "$work/munge.log" --seed-file "$work/munge.seed"
    cat >/etc/slurm/slurm.conf <<TEXT
ClusterName=lap4d
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
MpiDefault=none
MinJobAge=86400
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES
TEXT
    slurmctld
    slurmd
    await node_is_idle
}

node_is_idle() { [ "$(sinfo --noheader --format %T)" = idle ]; }

make_clips() {
    "$lap4d" phantom -o clips/short --size 160x140 --frames 40
    "$lap4d" phantom -o clips/long --size 320x280 --frames 40 --passes 15 --seed 1
    mkdir -p annotations/temporal
    python3 - <<'PYTHON'
import json
first, last = json.load(open("clips/short/truth.json"))["truth"]["grip"]
query = "When is the grasper touching the gallbladder?"
entry = {"id": "grip", "type": "range", "query": query, "ranges": [[-(-first // 4), last // 4]]}
json.dump({"annotations": [entry]}, open("annotations/temporal/short.json", "w"))
PYTHON
}

run_workflow() {
    snakemake --snakefile "$example/Snakefile" --profile "$example/slurm" --max-threads 2 \
        --slurm-no-account --slurm-status-command squeue \
        --slurm-init-seconds-before-status-checks 3 --seconds-between-status-checks 3 \
        --config "lap4d=$lap4d" clips=clips annotations=annotations "reconstruct_flags=--backend cpu"
}

has_checkpoint() { compgen -G "results/scenes/long.partial/checkpoint*" >/dev/null; }
has_checkpoint_or_ended() { has_checkpoint || ! kill -0 "$workflow"; }

start_slurm
make_clips

run_workflow >first.log 2>&1 &
workflow=$!
await has_checkpoint_or_ended
has_checkpoint
scancel --signal KILL "$(squeue --noheader --states running --format '%i %k' | awk '/long/ {print $1}')"
if wait "$workflow"; then echo "The workflow did not notice the killed job" >&2; false; fi
[ ! -e results/scenes/long ]

run_workflow >second.log 2>&1
grep "resuming after frame" results/logs/long.log
[ ! -e results/scenes/long.partial ]
[ "$(grep -ic '^long,.*,grasper,instrument' results/objects.csv)" -eq 1 ]
grep -q interval_iou results/grounding/metrics.json
squeue --states all --format '%i %T %k'
cat results/objects.csv

scontrol shutdown
cd /
rm -rf "$work"
echo "The workflow ran on Slurm, and the killed job finished when run again."

#!/usr/bin/env bash
# Try `zsc study --slurm` on a real one-node SLURM, on loopback, with one job pre-empted.
# Needs root, and Debian's slurm-wlm and munge. Usage: tests/slurm.sh [PYTHON]
set -euo pipefail
python=$(realpath -s "${1:-.venv/bin/python}")
work=$(mktemp -d /run/zsc-slurm.XXXXXX)
chmod 755 "$work"
trap 'scancel --user root; kill $(jobs -p); wait; rm -rf "$work"' EXIT
export SLURM_CONF=$work/slurm.conf ZSC_CACHE=$work/cache
cd "$work"

cat >"$SLURM_CONF" <<CONF
ClusterName=zsc
SlurmctldHost=$(hostname -s)(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
AuthInfo=socket=$work/munge.socket,cred_expire=5
SlurmUser=root
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=2,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2
PartitionName=one Nodes=ALL Default=YES
CONF
echo 'CgroupPlugin=cgroup/v1' >cgroup.conf
mungekey --create --keyfile munge.key
munged -F --key-file "$work/munge.key" --socket "$work/munge.socket" \
  --pid-file "$work/munge.pid" --seed-file "$work/munge.seed" 2>munged.log &
sleep 1
slurmctld -D 2>slurmctld.log &
slurmd -D 2>slurmd.log &
for _ in $(seq 30); do sinfo -h -o %T 2>/dev/null | grep -qx idle && break || sleep 1; done

cat >study.toml <<'TOML'
seeds = 2
set = { data.train_size = 20000, data.test_size = 200, model.hidden = 32, train.epochs = 20 }
[[condition]]
task = "simple"
model = "positions-only"
TOML
"$python" -m zsc study study.toml --out "on the cluster" --slurm --seeds-per-job 1 \
  --sbatch partition=one --sbatch cpus-per-task=1 &
waiting=$!

# Once seed 0 is training, send the signal that SLURM sends before it pre-empts a job.
for _ in $(seq 600); do compgen -G "on the cluster/*/seeds/0/.lock" >/dev/null && break || sleep 0.2; done
sleep 4
scancel --signal USR2 "$(squeue -h -o %i | grep _0)"
wait $waiting
grep -h Requeued "on the cluster"/slurm/*_0_log.out

"$python" -m zsc study study.toml --recipe quick --out local >/dev/null
cmp "on the cluster/seeds.csv" local/seeds.csv
echo "The cluster's tables equal the local ones."

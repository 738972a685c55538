#!/usr/bin/env bash
# Try `zsc study --slurm` on a real one-node SLURM, on loopback, with both jobs interrupted.
# Needs root, and Debian's slurm-wlm and munge. Usage: tests/slurm.sh [PYTHON]
set -euo pipefail
python=$(realpath -s "${1:-.venv/bin/python}")
work=$(mktemp -d /run/zsc-slurm.XXXXXX)
chmod 755 "$work"
trap 'scancel --user root; kill $(jobs -pr); wait; rm -rf "$work"' EXIT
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
GresTypes=gpu
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2 Gres=gpu:1
PartitionName=one Nodes=ALL Default=YES
CONF
echo 'Name=gpu File=/dev/zero' >gres.conf # a card in name only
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
# SLURM accepts these options; the job then finds no GPU, and says so.
"$python" -m zsc study study.toml --out gpu --slurm --sbatch gpus=1 --sbatch cpus-per-gpu=1 \
  --sbatch time=02:00:00 2>gpu.log || true
grep 'a GPU is expected' gpu.log

"$python" -m zsc study study.toml --out "on the cluster" --slurm --seeds-per-job 1 \
  --sbatch partition=one --sbatch cpus-per-task=1 --sbatch 'setup=echo set up' &
waiting=$!

# Waits until a seed is training, and prints its job.
training() {
  for _ in $(seq 1500); do compgen -G "on the cluster/*/seeds/$1/.lock" >/dev/null && break || sleep 0.2; done
  sleep 4
  squeue -h -o %i | grep "_$1"
}
scancel --signal USR2 "$(training 0)" & # the warning before a time limit
scontrol requeue "$(training 1)"        # SIGTERM, as on pre-emption
wait $waiting
grep -h Requeued "on the cluster"/slurm/*_0_0_log.out
for part in 0 1; do
  grep -q '^set up' "on the cluster"/slurm/*_${part}_0_log.out
  grep -h '^Stopped' "on the cluster"/slurm/*_${part}_0_log.out
done

"$python" -m zsc study study.toml --recipe quick --out local >/dev/null
cmp "on the cluster/seeds.csv" local/seeds.csv
echo "The cluster's tables equal the local ones."

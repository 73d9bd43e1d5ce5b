#!/bin/bash
# slurm.sh FOLDER COMMAND...: run COMMAND beside a one-node Slurm with one pretend GPU.
# Start it as root under `unshare --net --mount --pid --fork --mount-proc`, which also ends the daemons.
set -eu
home=$1
shift
host=$(hostname -s)
mkdir -p "$home"/{etc,state,spool}
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, the resolver decides that there is no IPv4
mungekey --create --keyfile "$home/munge.key"
munged --foreground --force --key-file "$home/munge.key" --socket "$home/munge.socket" \
    --pid-file "$home/munge.pid" --seed-file "$home/munge.seed" 2> "$home/munge.log" &
echo "Name=gpu File=/dev/null" > "$home/etc/gres.conf"
cat > "$home/etc/slurm.conf" << END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000 Gres=gpu:1
PartitionName=main Nodes=$host Default=YES State=UP
END
mount --bind "$home/etc" /etc/slurm
until [ -S "$home/munge.socket" ]; do sleep 0.1; done
slurmctld -D 2> "$home/slurmctld.log" &
slurmd -D 2> "$home/slurmd.log" &
timeout 60 bash -c 'until [ "$(sinfo --noheader --format %t)" = idle ]; do sleep 0.2; done'

# Cancel the first extraction job once it runs, as a scheduler that pre-empts would.
(
    until job=$(squeue --noheader --states RUNNING --format '%i %k' | grep -m1 rule_extract); do sleep 0.2; done
    scancel "${job%% *}"
) &
"$@"
scontrol --oneliner show jobs > "$home/jobs"

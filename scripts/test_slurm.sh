#!/usr/bin/env bash
# Start SLURM on one node, run the tests marked `slurm`, and leave nothing behind.
# Needs root. Arguments go to pytest; PYTHON names the interpreter (default: .venv/bin/python).
set -euo pipefail
script=$(realpath "$0")
cd "$(dirname "$script")/.."
python=${PYTHON:-.venv/bin/python}
PATH=$PATH:/usr/sbin:/sbin

fail() {
    echo "error: $*" >&2
    exit 1
}

if [[ -z ${WBM_TEST_SLURM:-} ]]; then
    missing=
    for program in slurmctld slurmd sbatch munged mungekey ip unshare setpriv; do
        command -v $program >/dev/null || missing+=" $program"
    done
    [[ -z $missing ]] || fail "missing:$missing. On Debian or Ubuntu: apt-get install" \
        "slurmctld slurmd slurm-client munge iproute2 util-linux"
    command -v "$python" >/dev/null || fail "missing: $python. Run make setup, or set PYTHON"
    ((EUID == 0)) || fail "slurmd needs root: sudo $0"
    # Its own network keeps this SLURM apart from any other. With its own processes and mounts,
    # the kernel removes every daemon, job and file when the tests end, however they end.
    isolated=(unshare --net --uts --pid --mount-proc --kill-child)
    "${isolated[@]}" true || fail "cannot make namespaces; a container needs CAP_SYS_ADMIN"
    export WBM_TEST_SLURM=$(mktemp -d)
    trap 'kill -KILL $! 2>/dev/null && wait $! 2>/dev/null; rmdir "$WBM_TEST_SLURM"' EXIT
    setpriv --pdeathsig KILL "${isolated[@]}" bash "$script" "$@" &
    wait $!
    exit
fi

dir=$WBM_TEST_SLURM
mount -t tmpfs -o mode=755 tmpfs "$dir"
mkdir "$dir"/{state,spool}
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, looking up a name fails

unset "${!SLURM_@}" "${!SBATCH_@}"
export SLURM_CONF=$dir/slurm.conf
cat >"$SLURM_CONF" <<EOF
ClusterName=wbm
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$dir/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
SchedulerParameters=sched_interval=1,batch_sched_delay=0
KillWait=2
MessageTimeout=30
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=8192
PartitionName=low Nodes=ALL Default=YES PriorityTier=1
PartitionName=cancel Nodes=ALL PriorityTier=1 PreemptMode=CANCEL
PartitionName=high Nodes=ALL PriorityTier=2 PreemptMode=OFF
EOF

wait_until() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || { tail "$dir"/*.log >&2; fail "SLURM did not start"; }
        sleep 0.2
    done
}
node_is_idle() { [[ $(sinfo --noheader --partition=low --format=%T 2>/dev/null) == idle ]]; }

mungekey --create --keyfile="$dir/munge.key"
munged --foreground --force --socket="$dir/munge.sock" --key-file="$dir/munge.key" \
    --pid-file="$dir/munged.pid" --seed-file="$dir/munged.seed" &>"$dir/munged.log" &
wait_until test -S "$dir/munge.sock"
slurmctld -D -c &>"$dir/slurmctld.log" &
slurmd -D &>"$dir/slurmd.log" &
wait_until node_is_idle

"$python" -m pytest tests/sweeps/test_slurm.py -m slurm -p no:cacheprovider \
    --basetemp="$dir/tests" "$@" || {
    tail -n 20 "$dir"/slurm*.log >&2
    exit 1
}

# Starts two Slurm clusters of two nodes each: one without accounting, and one with it and with limits.

tests=Slurm
export GONOGO_TEST_SLURM=${GONOGO_TEST_SCRATCH:-}/plain/slurm.conf GONOGO_TEST_SLURM_ACCOUNTING=${GONOGO_TEST_SCRATCH:-}/counted/slurm.conf
# Root too runs its containers without privileges, as a cluster's users do.
export GONOGO_TEST_APPTAINER=$programs/apptainer/bin APPTAINER_NO_PRIVS=1 GONOGO_TEST_SIF=${GONOGO_TEST_SCRATCH:-}/busybox.sif

install_engine() {
  install_packages slurmctld slurmd slurm-client slurmdbd munge mariadb-server-core mariadb-client-core
  install_from_conda apptainer apptainer=1.4
}

start_engine() {
  head -c 128 /dev/urandom >munge.key
  chmod 400 munge.key
  munged --foreground --force --key-file="$PWD/munge.key" --socket=/run/munge.sock --pid-file="$PWD/munge.pid" --seed-file="$PWD/munge.seed" >munge.log 2>&1 &
  await test -S /run/munge.sock
  # Finished jobs leave squeue at once in the first, so that no test can lean on it.
  configure plain 6810 MinJobAge=2 EnforcePartLimits=NO
  configure counted 6820 EnforcePartLimits=ALL AccountingStorageType=accounting_storage/slurmdbd AccountingStorageHost=127.0.0.1 \
    AccountingStoragePass=/run/munge.sock AccountingStorageTRES=gres/gpu AccountingStorageEnforce=associations,limits,qos
  start_cluster plain
  start_accounting
  start_cluster counted
  podman save --quiet --output busybox.tar "$GONOGO_TEST_IMAGE"
  PATH=$PATH:$GONOGO_TEST_APPTAINER apptainer --silent pull --disable-cache "$GONOGO_TEST_SIF" docker-archive:busybox.tar
}

# configure NAME PORT SETTING...
configure() {
  local name=$1 port=$2 dir=$PWD/$1
  shift 2
  mkdir -p "$dir/state"
  mknod "$dir/gpu0" c 1 3 && mknod "$dir/gpu1" c 1 3
  echo "NodeName=n1 Name=gpu Type=a100 File=$dir/gpu[0-1]" >"$dir/gres.conf"
  printf '%s\n' ClusterName="$name" 'SlurmctldHost=localhost(127.0.0.1)' SlurmctldPort="$port" SlurmUser=root \
    AuthType=auth/munge AuthInfo=socket=/run/munge.sock StateSaveLocation="$dir/state" SlurmdSpoolDir="$dir/spool-%n" \
    SlurmctldPidFile="$dir/ctld.pid" SlurmdPidFile="$dir/%n.pid" MpiDefault=none MailProg=/bin/true \
    ProctrackType=proctrack/linuxproc TaskPlugin=task/none DefMemPerCPU=100 ReturnToService=2 MaxArraySize=11 \
    SelectType=select/cons_tres SelectTypeParameters=CR_Core_Memory SlurmdParameters=config_overrides GresTypes=gpu \
    SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1 "$@" \
    "NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((port + 1)) CPUs=16 RealMemory=16000 Gres=gpu:a100:2 Features=fast" \
    "NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((port + 2)) CPUs=8 RealMemory=8000" \
    'PartitionName=main Nodes=n1,n2 Default=YES MaxTime=60 State=UP' 'PartitionName=long Nodes=n2 MaxTime=2-00:00:00 State=UP' >"$dir/slurm.conf"
}

start_cluster() {
  export SLURM_CONF=$PWD/$1/slurm.conf
  slurmctld -D -i >"$1-controller.log" 2>&1 &
  for node in n1 n2; do slurmd -D -N $node >"$1-$node.log" 2>&1 & done
  await sh -c '[ "$(sinfo -h -p main -o %t)" = idle ]'
}

# The account lab may use the QOS small, which allows a user 4 CPUs.
start_accounting() {
  export SLURM_CONF=$PWD/counted/slurm.conf
  mariadb-install-db --no-defaults --force --skip-test-db --datadir="$PWD/database" >database.log 2>&1
  mariadbd --no-defaults --user=root --datadir="$PWD/database" --socket=/run/database.sock --bind-address=127.0.0.1 \
    --skip-grant-tables --innodb-flush-log-at-trx-commit=0 >database.log 2>&1 &
  await mariadb --no-defaults --socket=/run/database.sock -e 'select 1'
  (umask 077 && printf '%s\n' AuthType=auth/munge AuthInfo=socket=/run/munge.sock DbdHost=localhost SlurmUser=root PidFile="$PWD/counted/dbd.pid" \
    StorageType=accounting_storage/mysql StorageHost=127.0.0.1 StorageUser=root >counted/slurmdbd.conf)
  slurmdbd -D >accounting.log 2>&1 &
  await sacctmgr show cluster
  {
    sacctmgr -i add cluster counted
    sacctmgr -i add qos small set MaxTRESPerUser=cpu=4 MaxWall=30
    sacctmgr -i add account lab
    sacctmgr -i add user root account=lab qos=normal,small
  } >>accounting.log 2>&1
}

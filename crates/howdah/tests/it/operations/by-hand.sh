#!/usr/bin/env bash
# Usage: by-hand.sh zookeeper|hdfs|lone-hdfs|combined-kafka|kafka ADDRESS...
# Installs a service below $OLD as its own manual says, from the jars in $JARS, with no Howdah.
set -euo pipefail

kind=$1
shift
addresses=("$@")
mkdir -p "$OLD"
cd "$OLD"
echo "127.0.0.1 localhost $(hostname)" >hosts

options() {
    mkdir -p "$1"
    printf '%s\n' -cp "$OLD/$1:$JARS/*" -XX:+UseSerialGC -XX:TieredStopAtLevel=1 \
        -Djava.net.preferIPv4Stack=true "-Djdk.net.hosts.file=$OLD/hosts" >"$1/jvm.options"
}

run() {
    local conf=$1
    shift
    HADOOP_CONF_DIR=$OLD/$conf "$JAVA" "@$conf/jvm.options" -Xmx200m "$@"
}

start() {
    HADOOP_CONF_DIR=$OLD/$1 nohup "$JAVA" "@$1/jvm.options" -Xmx200m "${@:2}" >>"$1/output.log" 2>&1 &
    echo $! >>pids
}

await() {
    until (: <>"/dev/tcp/$1/$2") 2>/dev/null; do sleep 0.5; done
}

zookeeper() {
    # Not the ids that Howdah would choose.
    local ids=(5 2 9) n m
    for n in "${!addresses[@]}"; do
        options "$n"
        mkdir "$n/data"
        printf '%s\n' tickTime=2000 initLimit=30 syncLimit=15 maxSessionTimeout=50000 "dataDir=$OLD/$n/data" \
            clientPort=2182 "clientPortAddress=${addresses[n]}" admin.enableServer=false >"$n/zoo.cfg"
        if [[ ${#addresses[@]} -gt 1 ]]; then
            echo "${ids[n]}" >"$n/data/myid"
            for m in "${!addresses[@]}"; do
                echo "server.${ids[m]}=${addresses[m]}:2889:3889"
            done >>"$n/zoo.cfg"
        fi
        start "$n" org.apache.zookeeper.server.quorum.QuorumPeerMain "$n/zoo.cfg"
    done
    for n in "${addresses[@]}"; do await "$n" 2182; done
}

site() {
    echo '<configuration>'
    for pair; do
        echo "<property><name>${pair%%=*}</name><value>${pair#*=}</value></property>"
    done
    echo '</configuration>'
}

# Usage: configure N FILE_SYSTEM [KEY=VALUE...]
configure() {
    local n=$1 address=${addresses[$1]}
    options "$n"
    site "fs.defaultFS=$2" "hadoop.tmp.dir=$OLD/$n/tmp" "ha.zookeeper.quorum=${addresses[0]}:2182" >"$n/core-site.xml"
    site dfs.replication=2 dfs.blocksize=64m dfs.heartbeat.interval=1 dfs.namenode.safemode.extension=0 \
        dfs.namenode.datanode.registration.ip-hostname-check=false \
        dfs.client.use.datanode.hostname=true dfs.datanode.use.datanode.hostname=true \
        "dfs.datanode.hostname=$address" "dfs.datanode.address=$address:$((9100 + n))" \
        "dfs.datanode.http.address=$address:$((9110 + n))" "dfs.datanode.ipc.address=$address:$((9120 + n))" \
        "dfs.datanode.data.dir=file://$OLD/$n/blocks" "${@:3}" >"$n/hdfs-site.xml"
}

namenode=org.apache.hadoop.hdfs.server.namenode.NameNode
zkfc=org.apache.hadoop.hdfs.tools.DFSZKFailoverController

start_datanodes() {
    for n in "${!addresses[@]}"; do start "$n" org.apache.hadoop.hdfs.server.datanode.DataNode; done
    for n in "${!addresses[@]}"; do await "${addresses[n]}" $((9120 + n)); done
}

lone-hdfs() {
    local a=${addresses[0]} n
    for n in "${!addresses[@]}"; do configure "$n" "hdfs://$a:9000" "dfs.namenode.http-address=$a:9871"; done
    run 0 $namenode -format -nonInteractive
    start 0 $namenode
    await "$a" 9000
    start_datanodes
}

hdfs() {
    local a=${addresses[0]} b=${addresses[1]} c=${addresses[2]} n
    for n in 0 1 2; do
        # The first host has nn2.
        configure $n hdfs://legacy dfs.nameservices=legacy dfs.ha.namenodes.legacy=nn1,nn2 "dfs.ha.namenode.id=nn$((2 - n % 2))" \
            "dfs.namenode.rpc-address.legacy.nn2=$a:9000" "dfs.namenode.http-address.legacy.nn2=$a:9871" \
            "dfs.namenode.rpc-address.legacy.nn1=$b:9000" "dfs.namenode.http-address.legacy.nn1=$b:9871" \
            "dfs.namenode.shared.edits.dir=qjournal://$a:8485;$b:8485;$c:8485/legacy" \
            "dfs.journalnode.edits.dir=$OLD/$n/journal" "dfs.journalnode.rpc-address=${addresses[n]}:8485" \
            "dfs.journalnode.http-address=${addresses[n]}:8480" \
            dfs.ha.automatic-failover.enabled=true 'dfs.ha.fencing.methods=shell(true)' \
            dfs.client.block.write.replace-datanode-on-failure.best-effort=true \
            dfs.client.failover.proxy.provider.legacy=org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider
        start $n org.apache.hadoop.hdfs.qjournal.server.JournalNode
    done
    for n in "${addresses[@]}"; do await "$n" 8485; done
    run 0 $namenode -format -nonInteractive
    run 0 $zkfc -formatZK -nonInteractive
    start 0 $namenode
    await "$a" 9000
    run 1 $namenode -bootstrapStandby -nonInteractive
    start 1 $namenode
    await "$b" 9000
    start 0 $zkfc
    start 1 $zkfc
    start_datanodes
}

# Not the ids that Howdah would choose.
node_ids=(1001 0 8)

# Usage: start_kafka FOLDER FORMAT_OPTION KEY=VALUE...
start_kafka() {
    local libraries=("$JARS"/*.jar)
    options "$1"
    printf '%s\n' "log.dirs=$OLD/$1/logs" controller.listener.names=QUORUM log.cleaner.dedupe.buffer.size=16777216 \
        listener.security.protocol.map=QUORUM:PLAINTEXT,PLAINTEXT:PLAINTEXT,OUTSIDE:PLAINTEXT \
        default.replication.factor=3 "${@:3}" >"$1/server.properties"
    run "$1" kafka.tools.StorageTool format --config "$1/server.properties" --cluster-id ByHandByHandByHandByHA "$2"
    start "$1" -cp "$(IFS=: && echo "${libraries[*]}")" kafka.Kafka "$1/server.properties" \
        --override log.retention.hours=72
}

await_brokers() {
    : >client.properties
    for n in "${addresses[@]}"; do await "$n" 9192; done
}

# With a static quorum.
combined-kafka() {
    local n voters=
    for n in 0 1 2; do voters+=",${node_ids[n]}@${addresses[n]}:9193"; done
    for n in 0 1 2; do
        start_kafka $n --ignore-formatted process.roles=broker,controller "node.id=${node_ids[n]}" \
            "listeners=PLAINTEXT://${addresses[n]}:9192,QUORUM://${addresses[n]}:9193" \
            "controller.quorum.voters=${voters#,}" min.insync.replicas=2
    done
    await_brokers
}

# With a dynamic quorum of one, and brokers that have a second listener.
kafka() {
    local n quorum=controller.quorum.bootstrap.servers=${addresses[0]}:9193
    start_kafka controller --standalone process.roles=controller node.id=5 "$quorum" \
        "listeners=QUORUM://${addresses[0]}:9193" num.io.threads=2
    for n in 0 1 2; do
        start_kafka $n --no-initial-controllers process.roles=broker "node.id=${node_ids[n]}" "$quorum" \
            "listeners=PLAINTEXT://${addresses[n]}:9192,OUTSIDE://${addresses[n]}:9194" num.io.threads=3
    done
    await_brokers
    run 0 org.apache.kafka.tools.ConfigCommand --bootstrap-server "${addresses[0]}:9192" \
        --entity-type brokers --entity-default --alter --add-config min.insync.replicas=2
}

case $kind in
    combined-kafka) combined-kafka ;;
    kafka) kafka ;;
    zookeeper) zookeeper ;;
    hdfs) hdfs ;;
    lone-hdfs) lone-hdfs ;;
    *) exit 2 ;;
esac

<#import "jvm.ftl" as jvm>
<#import "node.ftl" as node>
<#assign old = node.settings() kind = node.kind() release = node.version()>
<#assign isBroker = kind != "controller" isController = kind != "broker">
<#assign all = found.KAFKA_COMBINED + found.KAFKA_CONTROLLER + found.KAFKA_BROKER>
<#assign controllers = instances.KAFKA_COMBINED + instances.KAFKA_CONTROLLER>
<#assign brokers = instances.KAFKA_COMBINED + instances.KAFKA_BROKER>
<#assign voters = node.entries(old["controller.quorum.voters"]!"")>
<#assign known = [voters?size, node.entries(old["controller.quorum.bootstrap.servers"]!"")?size, 1]?max>
<#assign controllerListener = (old["controller.listener.names"]!"")?upper_case>
<#assign clientListener = (old["inter.broker.listener.name"]!old["security.inter.broker.protocol"]!"PLAINTEXT")?upper_case>
<#assign listeners = node.entries(old.listeners!"PLAINTEXT://:9092")>

<#function nameOf entry>
  <#return entry?keep_before(":")?upper_case>
</#function>

<#function isPlain name>
  <#local mapped = node.entries(old["listener.security.protocol.map"]!"")?filter(entry -> nameOf(entry) == name)>
  <#return !(mapped?first!name)?split(":")?last?upper_case?matches("SSL|SASL_.*")>
</#function>

<#function portOf name>
  <#local port = (listeners?filter(entry -> nameOf(entry) == name)?first!"")?keep_after_last(":")>
  <#if !process.ports?map(open -> open?c)?seq_contains(port)>
    <#stop "its listener ${name} is not open at ${localip}, where Howdah would look for it">
  </#if>
  <#return port>
</#function>

<#-- Brokers and controllers each read some of these, and the pack gives them one value. -->
<#function greatest key>
  <#return all?map(each -> (node.settings(each)[key]!"1")?number)?max?c>
</#function>

<#assign guarded = (listeners?map(entry -> nameOf(entry)) + [controllerListener])?filter(name -> !isPlain(name))>
<#assign plugins = old?keys?filter(key -> key?matches(r".*(\.class|\.class\.name|\.reporters)"))
  ?filter(key -> node.entries(old[key])?filter(class -> !class?matches(r"(org\.apache\.)?kafka\..*"))?size gt 0)>
<#if old?size == 0>
  <#stop "the argument after kafka.Kafka is no file of settings">
<#elseif !(old["process.roles"]!"")?has_content || old["zookeeper.connect"]??>
  <#stop "it uses ZooKeeper; migrate it to KRaft first">
<#elseif guarded?size gt 0>
  <#stop "its listener ${guarded[0]} has SASL or TLS, and only a Kafka without them can be adopted">
<#elseif controllerListener?contains(",")>
  <#stop "this pack has one listener for controllers, and it has ${controllerListener}">
<#elseif release?has_content && (node.rank(release) lt node.rank("3.7") || node.rank(release) gt node.rank(version))>
  <#stop "it is Kafka ${release}, and version ${version} of this pack takes over from 3.7 up to itself">
<#elseif plugins?size gt 0>
  <#stop "its ${plugins[0]} names a class that is no part of Kafka">
<#elseif instances.KAFKA_COMBINED gt 0 && instances.KAFKA_CONTROLLER gt 0>
  <#stop "some of its controllers are also brokers and some are not, and this pack has one kind or the other">
<#elseif known gt controllers || voters?size gt 0 && voters?size != controllers>
  <#stop "it has ${known} controllers, and ${controllers} run on the cluster's hosts">
<#elseif brokers == 0>
  <#stop "none of its brokers runs on the cluster's hosts">
<#elseif !(files["meta.properties"]["cluster.id"])??>
  <#stop "its settings lead to ${node.metadata()}/meta.properties, which is not there or names no cluster">
</#if>
<#assign meta = files["meta.properties"]>
<#list all?filter(each -> ((each.files["meta.properties"]["cluster.id"])!meta["cluster.id"]) != meta["cluster.id"]) as stranger>
  <#stop "it belongs to another Kafka cluster than a node on ${stranger.localhostname}">
</#list>

<#assign config = jvm.heap(isBroker?then("broker", "controller") + ".heap.mb") + {
  "cluster.id": meta["cluster.id"],
  "controller.listener": controllerListener,
  "default.replication.factor": greatest("default.replication.factor"),
  "min.insync.replicas": greatest("min.insync.replicas"),
  "num.partitions": greatest("num.partitions")
}>
<#if voters?size gt 0><#assign config += {"controller.quorum.voters": voters?sort?join(",")}></#if>
<#assign notes = jvm.lostProperties(r"(kafka\.logs|log4j2?|java\.(awt|net)|jdk\.net)\..*|com\.sun\.management\.jmxremote(\.ssl|\.authenticate)?")>
<#assign kept = {} usual = []>

<#if isBroker>
  <#assign config += {
    "client.listener": clientListener,
    "client.port": portOf(clientListener),
    "log.dirs": node.logDirectories()?join(",")
  }>
  <#if old["metadata.log.dir"]??><#assign config += {"broker.metadata.dir": node.metadata()}></#if>
  <#assign usual += ["${clientListener}://${localip}:${config['client.port']}"]>
  <#-- Kafka's own defaults, where the pack's would change what it does. -->
  <#assign kept = {
    "offsets.topic.replication.factor": "3",
    "transaction.state.log.replication.factor": "3",
    "transaction.state.log.min.isr": "2"
  } + local?then({"offsets.topic.num.partitions": "50", "transaction.state.log.num.partitions": "50"}, {})>
  <#if config["default.replication.factor"] == "1" && brokers gt 1>
    <#assign notes += ["a plan takes topics to have `default.replication.factor` copies; if they have more than 1, set it under `config`"]>
  </#if>
<#else>
  <#assign config += {"metadata.log.dir": node.metadata()}>
</#if>
<#if isController>
  <#assign config += {"controller.port": portOf(controllerListener)}>
  <#assign usual += ["${controllerListener}://${localip}:${config['controller.port']}"]>
</#if>
<#if !release?has_content>
  <#assign notes += ["its class path does not tell its version, which must be from 3.7 up to ${version}"]>
</#if>

<#-- Clients and peers find it where they did before. Without the key, it advertises its listeners. -->
<#assign advertised = old["advertised.listeners"]!listeners?filter(entry -> nameOf(entry) != controllerListener)?join(",")>
<#if listeners?join(",") != usual?join(",")><#assign kept += {"listeners": listeners?join(",")}></#if>
<#if advertised?has_content && advertised != usual[0]><#assign kept += {"advertised.listeners": advertised}></#if>

<#-- What the pack works out from hosts and roles, or has been read above. -->
<#assign own = [
  r"process\.roles|(node|broker)\.id|log\.dirs?|metadata\.log\.dir",
  r"(advertised\.)?listeners|listener\.security\.protocol\.map|controller\.listener\.names",
  r"inter\.broker\.listener\.name|security\.inter\.broker\.protocol",
  r"controller\.quorum\.(voters|bootstrap\.servers|auto\.join\.enable)",
  r"default\.replication\.factor|min\.insync\.replicas|num\.partitions"
] + isBroker?then([], [r"auto\.create\.topics\.enable|log\.retention\.hours"])>
<#list old as key, value>
  <#if !key?matches(own?join("|"))><#assign kept += {key: value}></#if>
</#list>
roleId: ${meta["node.id"]}
config: ${jvm.mapping(config)}
files: {${kind}.properties: ${jvm.mapping(kept)}}
ofHost: [listeners, advertised.listeners, broker.rack]
notes: ${jvm.list(notes)}

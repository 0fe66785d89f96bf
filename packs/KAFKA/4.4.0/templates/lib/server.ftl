<#import "nodes.ftl" as nodes>
<#import "security.ftl" as security>
<#import "text.ftl" as text>
<#assign clientListener = service["client.listener"] controllerListener = service["controller.listener"]>
<#assign voters = service["controller.quorum.voters"]>

<#function broker>
  <#local settings = {
    "process.roles": "broker",
    "listeners": "${clientListener}://${localip}:${service['client.port']}",
    "advertised.listeners": "${clientListener}://${security.host}:${service['client.port']}",
    "inter.broker.listener.name": clientListener,
    "log.dirs": service["log.dirs"],
    "broker.rack": .data_model["node.rackId"]
  }>
  <#if service["broker.metadata.dir"]?has_content>
    <#local settings += {"metadata.log.dir": service["broker.metadata.dir"]}>
  </#if>
  <#if local>
    <#-- Kafka's own values are made for larger heaps and many consumers. -->
    <#local settings += {
      "log.cleaner.dedupe.buffer.size": 16777216,
      "offsets.topic.num.partitions": 3,
      "transaction.state.log.num.partitions": 3,
      "share.coordinator.state.topic.num.partitions": 3,
      "group.initial.rebalance.delay.ms": 0
    }>
  </#if>
  <#return settings>
</#function>

<#function controller directories>
  <#return {
    "process.roles": "controller",
    "listeners": "${controllerListener}://${localip}:${service['controller.port']}",
    "log.dirs": directories,
    "controller.quorum.auto.join.enable": (!voters?has_content)?c,
    "default.replication.factor": service["default.replication.factor"],
    "num.partitions": service["num.partitions"]
  }>
</#function>

<#function quorum>
  <#if !voters?has_content>
    <#return {"controller.quorum.bootstrap.servers": nodes.addresses(nodes.controllers, "controller")}>
  </#if>
  <#local ids = voters?split(",")?map(voter -> voter?keep_before("@")?trim)>
  <#if ids?sort?join(" ") != nodes.controllers?map(node -> node.id?c)?sort?join(" ")>
    <#stop "the members of a static quorum cannot change; run `kafka-features.sh upgrade --feature kraft.version=1`, and unset `controller.quorum.voters`">
  </#if>
  <#return {"controller.quorum.voters": voters}>
</#function>

<#-- Writes the settings of a node: those of all, its own, and the user's for all and for its `file`. -->
<#macro properties file own>
  <#local copies = service["default.replication.factor"] inSync = service["min.insync.replicas"]>
  <#local shared = {"node.id": .data_model["role.id"]} + quorum() + {
    "controller.listener.names": controllerListener,
    "unclean.leader.election.enable": "false",
    "offsets.topic.replication.factor": copies,
    "transaction.state.log.replication.factor": copies,
    "transaction.state.log.min.isr": inSync,
    "share.coordinator.state.topic.replication.factor": copies,
    "share.coordinator.state.topic.min.isr": inSync
  }>
  <#local chosen = own + service["server.properties"] + service[file]>
  <#local usual = [clientListener, controllerListener]>
  <#local named = chosen.listeners?split(",")?map(listener -> listener?keep_before(":")?trim)>
  <@text.properties shared + security.server(usual + named?filter(name -> !usual?seq_contains(name))) + chosen/>
</#macro>

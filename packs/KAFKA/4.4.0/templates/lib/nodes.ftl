<#-- A combined node is one of each. -->
<#assign combined = service.roles.KAFKA_COMBINED![]>
<#assign brokers = combined + (service.roles.KAFKA_BROKER![])>
<#assign controllers = combined + (service.roles.KAFKA_CONTROLLER![])>

<#function addresses nodes port>
  <#return nodes?map(node -> "${node.ip}:${node.ports[port]}")?join(",")>
</#function>

<#function logDirectories>
  <#return service["log.dirs"]?split(",")?map(path -> path?trim)>
</#function>

<#function brokerMetadata>
  <#return service["broker.metadata.dir"]?has_content?then(service["broker.metadata.dir"], logDirectories()[0])>
</#function>

<#function brokerDirectories>
  <#return service["log.dirs"] + logDirectories()?seq_contains(brokerMetadata())?then("", "," + brokerMetadata())>
</#function>

<#--
  What a client must know of HDFS, here and in dependants, which import "/@HDFS/lib/client.ftl".
  Each function takes the hash of the HDFS service.
-->

<#function fileSystem hdfs>
  <#return "hdfs://${hdfs.nameservices[0]}">
</#function>

<#function webScheme hdfs>
  <#return (hdfs.auth == "kerberos")?then("https", "http")>
</#function>

<#function coreSite hdfs>
  <#local settings = {"fs.defaultFS": fileSystem(hdfs)}>
  <#if hdfs.auth == "kerberos">
    <#local settings += {"hadoop.security.authentication": "kerberos"}>
  </#if>
  <#return settings>
</#function>

<#function hdfsSite hdfs>
  <#local nameservice = hdfs.nameservices[0]>
  <#local settings = {
    "dfs.nameservices": nameservice,
    "dfs.replication": hdfs["dfs.replication"],
    "dfs.blocksize": hdfs["dfs.blocksize"]
  }>

  <#local ids = []>
  <#list hdfs.roles.HDFS_NAMENODE as namenode>
    <#local ids += ["nn${namenode.ordinal}"]>
    <#local suffix = "${nameservice}.nn${namenode.ordinal}">
    <#local settings += {
      "dfs.namenode.rpc-address.${suffix}": "${namenode.ip}:${namenode.ports.rpc}",
      "dfs.namenode.${webScheme(hdfs)}-address.${suffix}": "${namenode.ip}:${namenode.ports.http}"
    }>
  </#list>

  <#--
    Clients look for the active NameNode often, for about a minute. A write that loses a DataNode
    goes on with the others if a small cluster has no spare one.
  -->
  <#local settings += {
    "dfs.ha.namenodes.${nameservice}": ids?join(","),
    "dfs.client.failover.proxy.provider.${nameservice}": "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
    "dfs.client.failover.sleep.max.millis": "2000",
    "dfs.client.failover.max.attempts": "90",
    "dfs.client.block.write.replace-datanode-on-failure.best-effort": "true"
  }>

  <#-- A NameNode records 127.0.0.1 for every local DataNode, and the "host name" is the true address. -->
  <#if local>
    <#local settings += {"dfs.client.use.datanode.hostname": "true"}>
  </#if>

  <#if hdfs.auth == "kerberos">
    <#local settings += {
      "dfs.namenode.kerberos.principal": "hdfs/_HOST@${hdfs.realm}",
      "dfs.namenode.kerberos.principal.pattern": "hdfs/*@${hdfs.realm}",
      "dfs.datanode.kerberos.principal.pattern": "hdfs/*@${hdfs.realm}",
      "hadoop.security.service.user.name.key.pattern": "hdfs/*@${hdfs.realm}",
      "dfs.data.transfer.protection": "authentication,integrity,privacy"
    }>
  </#if>
  <#return settings>
</#function>

<#import "lib/client.ftl" as client>
<#import "lib/kerberos.ftl" as kerberos>
<#import "lib/site.ftl" as site>
<#function ownProperties>
  <#local nameservice = service.nameservices[0]>
  <#local own = client.hdfsSite(service)>

  <#list service.roles.HDFS_NAMENODE as namenode>
    <#local own += {
      "dfs.ha.zkfc.port.${nameservice}.nn${namenode.ordinal}": service[namenode.hostname]["zkfc.rpc.port"]
    }>
  </#list>

  <#local journals = []>
  <#list service.roles.HDFS_JOURNALNODE as journal>
    <#local journals += ["${journal.ip}:${journal.ports.rpc}"]>
  </#list>

  <#--
    Fencing does nothing, and that is safe. A NameNode that becomes active takes a new epoch from a
    majority of the JournalNodes, which from then on refuse the old one's edits. The old one may
    answer reads until its next write, and then exits. A method that had to reach the old host would
    block failover just when that host is down.
  -->
  <#local own += {
    "dfs.namenode.shared.edits.dir": "qjournal://" + journals?join(";") + "/" + nameservice,
    "dfs.ha.automatic-failover.enabled": "true",
    "dfs.ha.fencing.methods": "shell(true)",
    "dfs.namenode.safemode.min.datanodes": "1",
    "dfs.hosts.exclude": "${paths.conf}/decommissioned.hosts",
    "dfs.namenode.datanode.registration.ip-hostname-check": "false"
  }>

  <#-- With sync.format, a new JournalNode copies the journal from its peers. A restart waits for a sync. -->
  <#list site.here("HDFS_JOURNALNODE") as journal>
    <#local own += {
      "dfs.journalnode.rpc-address": "${localip}:${journal.ports.rpc}",
      "dfs.journalnode.${client.webScheme(service)}-address": "${localip}:${journal.ports.http}",
      "dfs.journalnode.enable.sync.format": "true",
      "dfs.journalnode.sync.interval": "3000"
    }>
  </#list>

  <#-- On every host, so that a DataNode that comes or goes does not restart its neighbours. -->
  <#local own += {
    "dfs.datanode.hostname": localip,
    "dfs.datanode.address": "${localip}:${service['datanode.data.port']}",
    "dfs.datanode.http.address": "${localip}:${service['datanode.http.port']}",
    "dfs.datanode.ipc.address": "${localip}:${service['datanode.rpc.port']}",
    "dfs.datanode.data.dir": "${service['dfs.datanode.data.dir']}"
  }>

  <#--
    A NameNode records 127.0.0.1 for every local DataNode, and the "host name" is the true address.
    With so few DataNodes, none may be passed over as busy, and all report in within seconds.
  -->
  <#if local>
    <#local own += {
      "dfs.datanode.use.datanode.hostname": "true",
      "dfs.heartbeat.interval": "1",
      "dfs.namenode.decommission.interval": "2",
      "dfs.namenode.safemode.extension": "2000",
      "dfs.namenode.redundancy.considerLoad": "false"
    }>
  </#if>

  <#if service.auth == "kerberos">
    <#local own += kerberos.hdfsSite()>
  </#if>
  <#return own>
</#function>
<@site.configuration properties=ownProperties() + service["hdfs-site.xml"]/>

<#import "/@HDFS/lib/site.ftl" as site>
<#import "lib/client.ftl" as client>
<#function ownProperties>
  <#if paths.software?contains(" ")>
    <#stop "HiveServer2 cannot run queries under a path with a space: choose a HOWDAH_HOME that has none">
  </#if>

  <#local own = client.hiveSite(service) + {
    "hive.server2.thrift.bind.host": localip,
    "hive.server2.webui.host": localip,
    "hive.async.log.enabled": "false",
    "hive.server2.in.place.progress": "false",
    "hive.exec.local.scratchdir": "${paths.data}/scratch",
    "hive.downloaded.resources.dir": "${paths.data}/resources/" + r"${hive.session.id}",
    "hive.querylog.location": "${paths.data}/queries",
    "hive.server2.logging.operation.log.location": "${paths.data}/operations",
    "hive.user.install.directory": service["hive.exec.scratchdir"]
  }>

  <#-- A start that fails ends the process, so that it is reported and not tried again for half an hour. -->
  <#local own += {"hive.server2.max.start.attempts": "1"}>

  <#-- Only transactional tables need these, and they poll the metastore. -->
  <#local own += {
    "hive.notification.event.poll.interval": "0",
    "hive.query.results.cache.enabled": "false",
    "hive.scheduled.queries.executor.enabled": "false"
  }>

  <#-- Tez runs each query inside HiveServer2, where it can act only as the user hive. -->
  <#local own += {
    "hive.execution.engine": "tez",
    "hive.server2.enable.doAs": "false",
    "hive.server2.tez.initialize.default.sessions": "false",
    "hive.exec.submit.local.task.via.child": "false",
    "tez.ignore.lib.uris": "true",
    "tez.local.mode": "true",
    "tez.local.mode.without.network": "true",
    "tez.runtime.optimize.local.fetch": "true"
  }>

  <#-- It also works in the scratch directory's path on the local disk, wherever that directory is.
       Its owner must be hive, which on a local host no file's is. -->
  <#if !local>
    <#local own += {"hive.exec.scratchdir": "file://${paths.data}/sessions"}>
  </#if>

  <#-- Even without YARN, Tez names "the ResourceManager" as the one who may renew its tokens. -->
  <#if service.auth == "kerberos">
    <#local own += {
      "yarn.resourcemanager.principal": "hive/${localip}@${service.realm}",
      "hive.server2.authentication": "KERBEROS",
      "hive.server2.authentication.kerberos.principal": "hive/${localip}@${service.realm}",
      "hive.server2.authentication.kerberos.keytab": service.keytab
    }>
  </#if>
  <#return own>
</#function>
<@site.configuration properties=ownProperties() + service["hive-site.xml"]/>

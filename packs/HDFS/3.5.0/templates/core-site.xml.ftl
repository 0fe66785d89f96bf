<#import "lib/client.ftl" as client>
<#import "lib/site.ftl" as site>
<#import "lib/zookeeper.ftl" as zookeeper>
<#assign own = client.coreSite(service) + {
  "hadoop.tmp.dir": "${paths.data}/tmp",
  "ha.zookeeper.quorum": zookeeper.servers()
}>
<#list service["proxy.users"]?split(",") as name>
  <#if name?trim?has_content>
    <#assign own += {"hadoop.proxyuser.${name?trim}.hosts": "*", "hadoop.proxyuser.${name?trim}.users": "*"}>
  </#if>
</#list>
<#-- The script reads the racks anew each time, so a new host changes no file of this service. -->
<#if !local>
  <#assign own += {"net.topology.script.file.name": "/etc/transwarp/conf/rack_map.sh"}>
</#if>
<#-- A DataNode obeys only its own principal and this group, and must obey the other hosts' too. -->
<#if service.auth == "kerberos">
  <#assign superusers = service["hdfs-site.xml"]["dfs.permissions.superusergroup"]!"supergroup">
  <#assign own += {"hadoop.user.group.static.mapping.overrides": "dr.who=;hdfs=${superusers}"}>
</#if>
<#assign chosen = service["core-site.xml"]>
<#if zookeeper.isSecure()>
  <#assign own += {"ha.zookeeper.acl": "sasl:hdfs:rwcda"}>
  <#assign chosen += {"ha.zookeeper.parent-znode": zookeeper.parentZnode()}>
</#if>
<@site.configuration properties=own + chosen/>

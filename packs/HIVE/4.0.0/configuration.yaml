# Directories in HDFS

- {name: hive.metastore.warehouse.dir, recommendExpression: "/${service.sid}/warehouse", valueType: ABSOLUTE_PATH}
# On a local host Tez makes this path on the disk too, so any user must be able to, with no clash.
- {name: hive.exec.scratchdir, recommendExpression: "/tmp/${service.sid}-${.now?long?c}", valueType: ABSOLUTE_PATH}

# Metastores

- name: database.user
  recommendExpression: "${service.sid}"
  scope: &metastore !<RoleTypes> {roleTypes: [HIVE_METASTORE]}

- name: database.password
  recommendExpression: <@randomstring len=24/>
  visibility: PASSWORD
  scope: *metastore

- {name: metastore.port, recommendExpression: 9083, valueType: PORT}

- name: metastore.heap.mb
  recommendExpression: |
    <#assign share = (memBytes / 1048576 / 16)?floor>
    <#if local>256<#elseif share lt 512>512<#elseif share gt 8192>8192<#else>${share}</#if>
  valueType: MB
  scope: *metastore
  isNodeSpecific: true

# HiveServer2

- name: hive.server2.thrift.port
  recommendExpression: 10000
  valueType: PORT
  scope: &server !<RoleTypes> {roleTypes: [HIVE_SERVER]}
  groups: [hive-site.xml]

- {name: hive.server2.webui.port, recommendExpression: 10002, valueType: PORT, scope: *server, groups: [hive-site.xml]}

- name: server.heap.mb
  recommendExpression: |
    <#assign share = (memBytes / 1048576 / 8)?floor>
    <#if local>768<#elseif share lt 1024>1024<#elseif share gt 16384>16384<#else>${share}</#if>
  valueType: MB
  scope: *server
  isNodeSpecific: true

# Limits. -1 is none.

- {name: metastore.limits.memory, recommendExpression: -1, valueType: GB, scope: *metastore}
- {name: metastore.limits.cpu, recommendExpression: -1, valueType: FLOAT, scope: *metastore}
- {name: server.limits.memory, recommendExpression: -1, valueType: GB, scope: *server}
- {name: server.limits.cpu, recommendExpression: -1, valueType: FLOAT, scope: *server}

- {name: client.port, recommendExpression: 9092, valueType: PORT, scope: &brokers !<RoleTypes> {roleTypes: [KAFKA_BROKER, KAFKA_COMBINED]}}
- {name: controller.port, recommendExpression: 9093, valueType: PORT}
- {name: client.listener, recommendExpression: CLIENT}
- {name: controller.listener, recommendExpression: CONTROLLER}
- {name: controller.quorum.voters, recommendExpression: ""}
- {name: tls.enabled, recommendExpression: false, valueType: BOOL}

# 16 bytes in Base64, whose last digit has only two bits.
- {name: cluster.id, recommendExpression: "<@randomstring len=21/>A"}

- name: default.replication.factor
  recommendExpression: "${[3, ((service.roles.KAFKA_COMBINED![]) + (service.roles.KAFKA_BROKER![]))?size]?min}"
  valueType: NON_NEG_INT
- name: min.insync.replicas
  recommendExpression: "<#if ((service.roles.KAFKA_COMBINED![]) + (service.roles.KAFKA_BROKER![]))?size gte 3>2<#else>1</#if>"
  valueType: NON_NEG_INT
  groups: [server.properties]
- {name: num.partitions, recommendExpression: 1, valueType: NON_NEG_INT, scope: !<RoleTypes> {roleTypes: [KAFKA_CONTROLLER, KAFKA_COMBINED]}}
- {name: auto.create.topics.enable, recommendExpression: true, valueType: BOOL, groups: [server.properties], scope: *brokers}
- {name: log.retention.hours, recommendExpression: 168, groups: [server.properties]}

- name: log.dirs
  recommendExpression: |
    <#if local || rcmdMounts?size == 0>${paths.data}/topics
    <#else><#list rcmdMounts as mount>${mount?remove_ending("/")}/${service.sid}/topics<#sep>,</#list>
    </#if>
  valueType: COMMA_SEPARATED_ABSOLUTE_PATH
  scope: *brokers
  isNodeSpecific: true

- name: metadata.log.dir
  recommendExpression: "${paths.data}/metadata"
  valueType: ABSOLUTE_PATH
  scope: !<RoleTypes> {roleTypes: [KAFKA_CONTROLLER]}
  isNodeSpecific: true

- {name: broker.metadata.dir, recommendExpression: "", valueType: ABSOLUTE_PATH, scope: *brokers}

- name: broker.heap.mb
  recommendExpression: |
    <#assign share = (memBytes / 1048576 / 8)?floor>
    <#if local>256<#elseif share lt 512>512<#elseif share gt 6144>6144<#else>${share}</#if>
  valueType: MB
  scope: *brokers
  isNodeSpecific: true

- name: controller.heap.mb
  recommendExpression: |
    <#assign share = (memBytes / 1048576 / 16)?floor>
    <#if local>128<#elseif share lt 256>256<#elseif share gt 4096>4096<#else>${share}</#if>
  valueType: MB
  scope: !<RoleTypes> {roleTypes: [KAFKA_CONTROLLER]}
  isNodeSpecific: true

- {name: broker.limits.memory, recommendExpression: -1, valueType: GB, scope: *brokers}
- {name: broker.limits.cpu, recommendExpression: -1, valueType: FLOAT, scope: *brokers}
- {name: controller.limits.memory, recommendExpression: -1, valueType: GB, scope: !<RoleTypes> {roleTypes: [KAFKA_CONTROLLER]}}
- {name: controller.limits.cpu, recommendExpression: -1, valueType: FLOAT, scope: !<RoleTypes> {roleTypes: [KAFKA_CONTROLLER]}}

name: KAFKA
version: "4.4.0"
namePrefix: Kafka
friendlyName: Apache Kafka
product: Streaming
firstWizardConfigs: [client.port, log.dirs, log.retention.hours, tls.enabled]
user: kafka
principals: [kafka]
dependantsNeedKerberos: true
tls: {when: "${service['tls.enabled']}"}

software:
- name: java
  conda: [openjdk=17]
  unlessFound: {program: java, versionArgs: [-version], minVersion: "17", maxVersion: "21"}
- name: kafka
  maven:
    artifacts:
    - org.apache.kafka:kafka_2.13:4.4.0
    - org.apache.kafka:kafka-tools:4.4.0
    - org.apache.logging.log4j:log4j-slf4j-impl:2.25.5
    # The tools need these only for Connect and Streams.
    exclusions:
    - org.apache.kafka:connect-runtime
    - org.apache.kafka:kafka-streams
    lock: kafka.lock

env:
  JAVA: "${paths.software}/java/bin/java"
  KAFKA_CONF: "${paths.conf}"
  KAFKA_CLIENT_CONFIG: "${paths.conf}/admin.properties"

# No role sees the list of brokers, so one comes or goes without a restart of the others.
client:
  path: ["${paths.conf}"]
  files: [client.properties, krb5.conf, tls/authority.pem]
  env:
    KAFKA_CLIENT_CONFIG: "${paths.conf}/client.properties"
    KAFKA_BROKERS: "<#list service.roles.KAFKA_BROKER as broker>${broker.ip}:${broker.ports.client}<#sep>,</#list>"

customConfigFiles: [server.properties]
rollingRestart: true

roles:
- name: KAFKA_CONTROLLER
  friendlyName: Controller
  command:
  - "${paths.software}/java/bin/java"
  - "@${paths.conf}/jvm.options"
  # Here too, so that a role that crashes in an upgrade comes back with the jars that it had.
  - &classpath "--class-path=${paths.conf}:${paths.software}/kafka/lib/*"
  - "-Xmx${service['controller.heap.mb']}m"
  - kafka.Kafka
  - "${paths.conf}/controller.properties"
  ports: {controller: controller.port}
  resources: {limitsMemoryKey: controller.limits.memory, limitsCpuKey: controller.limits.cpu}
  dataDirs: ["${service['metadata.log.dir']}"]
  readinessProbe:
    probe: !<exec> {command: ["${paths.conf}/probe.sh", "${localip}", "${service['controller.port']}", "${(tls??)?c}"]}
  stopSeconds: 60
  summaryPolicy: MAJOR
  quorum: true
  autoAssign:
  - advice: !<NumSeq> {numSeq: [3, 1]}
  validation:
  - criteria: !<Range> {min: 1}
  suggestion:
  - criteria: !<Range> {oddity: true}
  # One of two cannot vote the other out.
  deleteOpCondition: {reject: {number: 2}}
  operations:
  - type: Install
    directives:
    - directive: !<mkdirs> {paths: ["${service['metadata.log.dir']}"], mode: "700"}
  - type: Config
    directives:
    - directive: !<resource> {templateType: FreeMarker, templatePath: roles/controller.ftl, targetPath: "${paths.conf}/controller.properties"}
  - type: Leads
    command: [&rules "${paths.conf}/restart-rules.sh", leads, &id "${.data_model['role.id']}", "${service['metadata.log.dir']}"]
  - type: InSync
    command: [*rules, controller-in-sync, *id, "${localip}:${service['controller.port']}"]

- name: KAFKA_BROKER
  friendlyName: Broker
  category: SLAVE
  command:
  - "${paths.software}/java/bin/java"
  - "@${paths.conf}/jvm.options"
  - *classpath
  - "-Xmx${service['broker.heap.mb']}m"
  - kafka.Kafka
  - "${paths.conf}/broker.properties"
  ports: {client: client.port}
  resources: {limitsMemoryKey: broker.limits.memory, limitsCpuKey: broker.limits.cpu}
  dataDirs: ["${service['log.dirs']}"]
  # It listens only once it has recovered its logs and the controllers have let it in.
  readinessProbe:
    probe: !<exec> {command: ["${paths.conf}/probe.sh", "${localip}", "${service['client.port']}", "${(tls??)?c}"]}
  stopSeconds: 300
  summaryPolicy: SOME
  replicas: default.replication.factor
  autoAssign:
  - advice: !<EachNode> {}
  validation:
  - criteria: !<Range> {min: 1}
  operations:
  - type: Install
    directives:
    - directive: !<mkdirs> {paths: ["${service['log.dirs']}"], mode: "700"}
  - type: Config
    directives:
    - directive: !<resource> {templateType: FreeMarker, templatePath: roles/broker.ftl, targetPath: "${paths.conf}/broker.properties"}
  # A broker that is told to stop hands its partitions over by itself.
  - type: CanStop
    command:
    - *rules
    - broker-can-stop
    - *id
    - &brokers "<#list service.roles.KAFKA_BROKER as it>${it.ip}:${it.ports.client}<#sep>,</#list>"
  - type: InSync
    command: [*rules, broker-in-sync, *id, *brokers]
  - type: Decommission
    command:
    - "${paths.conf}/drain.sh"
    - begin
    - &broker "${localip}:${service['client.port']}"
    - &inService "<#list service.roles.KAFKA_BROKER as it><#if !it.toDecommission??>${it.id}:${it.rackId} </#if></#list>"
  - {type: Drained, command: ["${paths.conf}/drain.sh", check, *broker, *inService], timeoutMinutes: 10080}
  - {type: Recommission, command: ["${paths.conf}/drain.sh", undo, *broker]}
  - {type: Unregister, command: ["${paths.conf}/drain.sh", unregister, *broker]}

stages:
- type: Bootstrap
  taskGroups:
  # The first controller starts as a quorum of one, and the others join it.
  - !<Run-Once>
    name: found the quorum
    roleType: KAFKA_CONTROLLER
    node: First
    command: ["${paths.conf}/format.sh", controller, "${service['cluster.id']}", --standalone]
    dirs: ["${service['metadata.log.dir']}"]
    proof: ["${service['metadata.log.dir']}/meta.properties"]
  - !<Run-Once>
    name: format a controller
    roleType: KAFKA_CONTROLLER
    node: Rest
    command: ["${paths.conf}/format.sh", controller, "${service['cluster.id']}", --no-initial-controllers]
    dirs: ["${service['metadata.log.dir']}"]
    proof: ["${service['metadata.log.dir']}/meta.properties"]
  - !<Run-Once>
    name: format a broker
    roleType: KAFKA_BROKER
    node: Each
    command: ["${paths.conf}/format.sh", broker, "${service['cluster.id']}", --no-initial-controllers]
    dirs: ["${service['log.dirs']}"]
    proof: ["${service['log.dirs']?keep_before(',')?trim}/meta.properties"]

- type: Start
  taskGroups:
  - !<Role> {roleType: KAFKA_CONTROLLER, operation: Start}
  - !<Run>
    name: settle the quorum
    roleType: KAFKA_CONTROLLER
    command:
    - "${paths.conf}/settle-quorum.sh"
    - "${localip}:${service['controller.port']}"
    - "<#list service.roles.KAFKA_CONTROLLER as controller>${controller.id}<#sep> </#list>"
    - "${service['min.insync.replicas']}"
  - !<Role> {roleType: KAFKA_BROKER, operation: Start, timeoutMinutes: 60}

# A broker needs the controllers to hand over its partitions.
- type: Stop
  taskGroups:
  - !<Role> {roleType: KAFKA_BROKER, operation: Stop}
  - !<Role> {roleType: KAFKA_CONTROLLER, operation: Stop}

- type: SmokeTest
  taskGroups:
  - !<Run>
    name: write and read a record
    roleType: KAFKA_BROKER
    command: ["${paths.conf}/smoke-test.sh", "${localip}:${service['client.port']}"]

- type: Finalize
  taskGroups:
  - !<Run>
    name: raise metadata.version
    roleType: KAFKA_BROKER
    command:
    - "${paths.conf}/kafka-features.sh"
    - "--bootstrap-server=${localip}:${service['client.port']}"
    - upgrade
    - --release-version=4.4

name: VALKEY
version: "9.1"
namePrefix: Valkey
friendlyName: Valkey
product: Databases
firstWizardConfigs: [port, data.dir, password, maxmemory, tls.enabled]
user: valkey
tls: {when: "${service['tls.enabled']}"}

software:
- name: valkey
  conda: [valkey-server=9.1]

env:
  VALKEY_BIN: "${paths.software}/valkey/bin"
  VALKEY_HOST: "${service.roles.VALKEY_SERVER[0].ip}"
  VALKEY_PORT: "${service.roles.VALKEY_SERVER[0].ports.client}"
  VALKEY_AUTHORITY: "${(tls.authority)!}"
  VALKEYCLI_AUTH: "${service.password}"

client:
  path: ["${paths.conf}"]

customConfigFiles: [valkey.conf]
rollingRestart: true

roles:
- name: VALKEY_SERVER
  friendlyName: Valkey primary
  command: ["${paths.software}/valkey/bin/valkey-server", "${paths.conf}/valkey.conf"]
  ports: {client: port}
  resources: {limitsMemoryKey: server.limits.memory, limitsCpuKey: server.limits.cpu}
  dataDirs: ["${service['data.dir']}"]
  readinessProbe:
    probe: !<exec> {command: ["${paths.conf}/probe.sh", "${localip}", "${service.port}"]}
  metrics:
  - &info
    from: !<exec>
      command:
      - bash
      - -c
      - 'set -o pipefail; "$0" -h "$1" -p "$2" -e INFO | tr : " "'
      - "${paths.conf}/valkey-cli"
      - "${localip}"
      - "${service.port}"
    values:
      valkey_clients: {read: connected_clients}
      valkey_commands: {read: total_commands_processed, unit: perSecond}
      valkey_memory_bytes: {read: used_memory, unit: bytes, combine: max}
      valkey_replicas: {read: connected_slaves}
      valkey_hits: {read: keyspace_hits, unit: perSecond}
      valkey_misses: {read: keyspace_misses, unit: perSecond}
  stopSeconds: 120
  validation:
  - criteria: !<Range> {min: 1, max: 1}
  # A primary on another host would be empty, and the replicas would copy that.
  deleteOpCondition: {reject: {number: 1}}
  # Valkey leaves its files open to every user of the host.
  operations: &operations
  - type: Install
    directives:
    - directive: !<mkdirs> {paths: ["${service['data.dir']}"], mode: "700"}

- name: VALKEY_REPLICA
  friendlyName: Valkey replica
  command: ["${paths.software}/valkey/bin/valkey-server", "${paths.conf}/valkey.conf"]
  ports: {client: port}
  resources: {limitsMemoryKey: replica.limits.memory, limitsCpuKey: replica.limits.cpu}
  dataDirs: ["${service['data.dir']}"]
  readinessProbe:
    probe: !<exec> {command: ["${paths.conf}/probe.sh", "${localip}", "${service.port}"]}
  metrics:
  - *info
  stopSeconds: 120
  summaryPolicy: NONE
  autoAssign:
  - advice: !<NumSeq> {numSeq: [0]}
  operations: *operations

stages:
- type: SmokeTest
  taskGroups:
  - !<Run>
    name: write, read and delete a key
    roleType: VALKEY_SERVER
    command: ["${paths.conf}/smoke-test.sh"]

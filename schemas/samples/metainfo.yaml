# Has every kind of mapping once, for the tests of the schema and for fuzzing.
name: SAMPLE
version: "1.0"
dockerImage: sample
dependencies:
- {name: HDFS, minVersion: "3", optional: true}
software:
- name: server
  archive:
    url: https://example.com/server.tar.gz
    sha256: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
  unlessFound: {program: server}
- name: jars
  maven: {lock: jars.lock}
- name: part
  conda: {packages: [tool], dependencies: false, only: [bin]}
- name: distribution
  deb: [tool]
adoption:
  SERVER: {marks: [server], files: {conf: {path: /etc/server}}, reading: "{}"}
client:
  env: {HOME: "${paths.data}"}
modules:
- name: LOG
  editions: [{name: NONE, excludedRoles: [PROXY]}]
tls: {when: "true"}
kdc: {roleType: SERVER, realm: dirs, port: port, admin: {principal: dirs, password: dirs, port: port}}
plugins: [{provider: GUARDIAN}]
hooks:
  Create-Database: {roleType: SERVER, command: [create], roleAliases: {TXSQL_SERVER: SERVER}, itemAliases: {}}
roles:
- name: SERVER
  command: [serve]
  user: server
  requires: disk=ssd gpus>0
  env: [{name: PORT, value: "${service.port}"}]
  ports: {http: port}
  readinessProbe:
    probe: !<tcpSocket> {port: 80}
  metrics:
  - from: !<httpGet> {port: 80, path: /metrics}
    values:
      requests: {read: requests_total, where: {code: "2*"}}
  autoAssign:
  - advice: !<NumSeq> {numSeq: [3, 1]}
  - advice: !<EachNode> {}
  validation:
  - criteria: !<Range> {min: 1}
    when: !<WhenRoleType> {roleType: PROXY, inRange: {max: 0}}
  - criteria: !<EachNode> {}
    when: !<WhenDependency> {depType: HDFS}
  - criteria: !<SameNodesAs> {roleType: PROXY}
    when: !<WhenKerberos> {}
  - criteria: !<OnManagerNode> {roleType: SERVER}
  operations:
  - type: Config
    directives:
    - directive: !<resource> {templateType: Raw, templatePath: file, targetPath: /file}
    - directive: !<shell> {script: "true"}
    - directive: !<mkdirs> {paths: [/a], mode: 750}
    - directive: !<chmod> {path: /a, mode: 750}
    - directive: !<link> {from: /a, to: /b}
    - directive: !<download> {url: "https://example.com/a", targetPath: /c}
    - directive: !<systemctl> {action: EnableStart, service: unit}
    - directive: !<package> {action: Install, name: git}
- name: PROXY
  requires: {cores: ">= 4"}
  readinessProbe:
    probe: !<httpGet> {port: 80, path: /}
  deleteOpCondition:
    reject: {number: 1}
  deleteOpCleanDirs:
    fromConfig: [{key: dirs, featureFile: lock}]
  mountPaths:
  - {name: host, mountPath: /a, hostPath: /a, mountParams: {readOnly: true}}
  - {name: nfs, mountPath: /b, type: NFS_CONF, nfs: {server: filer, path: /b}}
  - {name: claim, mountPath: /c, type: PVC_CONF, persistentVolumeClaim: {claimName: c}}
  nodeSpecificMounts: [{configKey: dirs}]
  resources: {limitsCpuKey: port}
roleGroups:
- fieldName: shards
  namePrefix: shard
  others: [{key: range, optional: true}]
  roles:
  - name: SHARD
    readinessProbe:
      probe: !<exec> {command: ["true"]}
jobs:
- {type: Stop, stages: [Stop]}
stages:
- type: Bootstrap
  taskGroups:
  - !<Role> {roleType: SERVER, operation: Start}
  - !<Run> {roleType: SERVER, command: [run]}
  - !<Run-Once> {name: format, roleType: SERVER, command: [format]}
  - !<Wait-Healthy> {timeoutMinutes: 1}
  - !<Create-Dir-in-HDFS> {dirs: [/a], mod: 711}
  - !<Create-Database> {dbPrefix: sample}
  - !<Create-Database-in-Inceptor> {dbNames: [sample]}
  - !<Kubectl-Label> {roleType: PROXY, action: AddLabel}
  - !<Resource-on-Manager> {templateType: Raw, templateFile: file}
  - !<Kubectl> {action: Start, file: file}
  - !<DockerRunPreDelete> {roleType: PROXY, node: Any}
  - !<Shell-On-Manager> {script: "true"}
  - !<Upload-License> {}
alerts:
- {name: heavy, metric: process_memory_bytes, above: 1000000000, for: 5m}
healthChecks:
- category: DAEMON_CHECK
  method: !<K8sPod> {}
- category: DAEMON_CHECK
  method: !<DockerPsAndSystemctl> {imageMap: {PROXY: {Systemctl: [unit]}}}
- category: VITAL_SIGN_CHECK
  method: !<Builtin> {}
- category: VITAL_SIGN_CHECK
  method: !<Probe>
    roles:
    - roleType: SERVER
      from: !<readiness> {}
    - roleType: PROXY
      from: !<master> {roleType: SERVER, command: report}
    - roleType: SHARD
      from: !<dependency> {depType: HDFS, roleType: HDFS_NAMENODE, command: report}

name: KERBEROS
version: "1.22"
namePrefix: Kerberos
friendlyName: MIT Kerberos
product: Platform
firstWizardConfigs: [realm, admin.password]
user: kerberos

global: true
kdc:
  roleType: KERBEROS_KDC
  realm: realm
  port: kdc.port
  admin: {principal: admin.principal, password: admin.password, port: admin.port}

software:
- name: krb5
  conda: [krb5=1.22]

env:
  KRB5_HOME: "${paths.software}/krb5"
  KRB5_CONFIG: "${paths.conf}/krb5.conf"
  KERBEROS_CONF_DIR: "${paths.conf}"

client:
  path: ["${paths.conf}", "${paths.software}/krb5/bin"]
  env: &admin
    KADMIN_PRINCIPAL: "${service['admin.principal']}"
    KADMIN_PASSWORD: "${service['admin.password']}"

x-server: &server
  KRB5_KDC_PROFILE: "${paths.conf}/kdc.conf"
  KRB5RCACHEDIR: "${paths.run}"
  DATABASE_DIR: "${service['database.dir']}"

roles:
- name: KERBEROS_KDC
  friendlyName: Key distribution center
  command: ["${paths.software}/krb5/sbin/krb5kdc", -n]
  env: *server
  ports: {kdc: kdc.port}
  dataDirs: ["${service['database.dir']}"]
  resources: {limitsMemoryKey: kdc.limits.memory, limitsCpuKey: kdc.limits.cpu}
  readinessProbe:
    probe: !<exec>
      command:
      - "${paths.software}/krb5/bin/kinit"
      - -c
      - "MEMORY:"
      - -kt
      - "${service['database.dir']}/probe.keytab"
      - howdah/probe
    periodSeconds: 15
  settleSeconds: 1
  validation:
  - criteria: !<Range> {min: 1, max: 1}
  # Another host would begin with an empty database, and every user would be gone.
  deleteOpCondition:
    reject: {number: 1}

- name: KERBEROS_KADMIN
  friendlyName: Admin server
  command: ["${paths.software}/krb5/sbin/kadmind", -nofork]
  env:
    <<: [*server, *admin]
  ports: {admin: admin.port, kpasswd: kpasswd.port}
  resources: {limitsMemoryKey: kadmin.limits.memory, limitsCpuKey: kadmin.limits.cpu}
  readinessProbe:
    probe: !<exec> {command: ["${paths.conf}/kadmin", getprivs]}
    periodSeconds: 60
    timeoutSeconds: 15
  settleSeconds: 1
  validation:
  - criteria: !<SameNodesAs> {roleType: KERBEROS_KDC}

stages:
- type: Bootstrap
  taskGroups:
  - !<Run-Once>
    name: create the database
    roleType: KERBEROS_KDC
    command: ["${paths.conf}/create-database.sh"]
    dirs: ["${service['database.dir']}"]
    proof:
    - "${service['database.dir']}/principal"
    - "${service['database.dir']}/stash"
    - "${service['database.dir']}/probe.keytab"

- type: Start
  taskGroups:
  - !<Role> {roleType: KERBEROS_KDC, operation: Start}
  - !<Run>
    name: set the admin's password
    roleType: KERBEROS_KADMIN
    command: ["${paths.conf}/set-admin.sh"]
  - !<Role> {roleType: KERBEROS_KADMIN, operation: Start, timeoutMinutes: 2}

- type: SmokeTest
  taskGroups:
  - !<Run>
    name: create a principal, log in and delete it
    roleType: KERBEROS_KADMIN
    command: ["${paths.conf}/smoke-test.sh"]
    timeoutMinutes: 2

name: REGISTRY
version: "2.8"
namePrefix: Registry
friendlyName: Image registry
product: Platform
firstWizardConfigs: [port, data.dir, tls.enabled, login.required, username, password]
user: docker-registry
tls: {when: "${service['tls.enabled']}"}

software:
- name: distribution
  deb: [docker-registry, apache2-utils, curl]

# The server takes any variable that starts with REGISTRY_ for a setting.
env:
  DISTRIBUTION_SOFTWARE: "${paths.software}/distribution"
  DISTRIBUTION_CONF: "${paths.conf}"
  DISTRIBUTION_URL: "${(tls??)?then('https', 'http')}://${service.roles.REGISTRY_SERVER[0].ip}:${service.roles.REGISTRY_SERVER[0].ports.api}"

client:
  path: ["${paths.conf}"]

roles:
- name: REGISTRY_SERVER
  friendlyName: Registry server
  command: ["${paths.conf}/server.sh", "${service.username}", "${paths.data}/htpasswd"]
  env: {DISTRIBUTION_PASSWORD: "${service.password}"}
  ports: {api: port}
  resources: {limitsMemoryKey: server.limits.memory, limitsCpuKey: server.limits.cpu}
  dataDirs: ["${service['data.dir']}"]
  readinessProbe:
    probe: !<exec> {command: ["${paths.conf}/registry-api", /v2/]}
  validation:
  - criteria: !<Range> {min: 1, max: 1}
  # A server on another host would have none of the images.
  deleteOpCondition: {reject: {number: 1}}
  # The registry leaves its files open to every user of the host.
  operations:
  - type: Install
    directives:
    - directive: !<mkdirs> {paths: ["${service['data.dir']}"], mode: "700"}

stages:
- type: SmokeTest
  taskGroups:
  - !<Run>
    name: write and read a blob
    roleType: REGISTRY_SERVER
    command: ["${paths.conf}/smoke-test.sh"]

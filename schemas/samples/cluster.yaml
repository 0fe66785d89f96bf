# Has every kind of mapping once, for the tests of the schema and for fuzzing.
name: sample
kubernetes: {namespace: data}
kerberos: {realm: EXAMPLE.COM, kdc: "kdc.example.com:88", admin: {principal: howdah/admin, password: secret}}
packs: [.]
hosts:
- alone
- name: node[01-03]
  address: 192.0.2.1
  groups: [big]
  tags: {disk: ssd}
  facts:
    numCores: 8
    disks:
    - {fs: /dev/sda, mountPoint: /data, size: 1000}
services:
  sample1:
    pack: SAMPLE
    roles:
      SERVER: {count: 1, where: disk=ssd}
      PROXY: ["node[01-02]", big]
    config:
      port: 80
      password: {env: PASSWORD}
    hostConfig:
      big:
        port: 81
        files: {site.xml: {key: value}}
    dependencies: {HDFS: null}
    roleGroups:
      shard1:
        roles: {SHARD: {hosts: [node01], where: {cores: ">= 4"}}}

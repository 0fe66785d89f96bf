<#import "text.ftl" as text>
<#assign kerberos = service.auth == "kerberos">
<#assign protocol = kerberos?then("SASL_", "") + (tls??)?then("SSL", "PLAINTEXT")>
<#-- A client asks for the principal of the name that it resolves a server to. Local hosts have none. -->
<#assign host = (kerberos && !local)?then(localhostname?lower_case, localip)>

<#function login options>
  <#return "com.sun.security.auth.module.Krb5LoginModule required doNotPrompt=true ${options};">
</#function>

<#function byKeytab>
  <#local principal = "kafka/${host}@${service.realm}">
  <#return login("useKeyTab=true storeKey=true keyTab=${text.quoted(service.keytab)} principal=${text.quoted(principal)}")>
</#function>

<#function trust>
  <#return (tls??)?then({"ssl.truststore.type": "PEM", "ssl.truststore.location": tls.authority}, {})>
</#function>

<#function server listeners>
  <#local settings = {"listener.security.protocol.map": listeners?map(name -> "${name}:${protocol}")?join(",")} + trust()>
  <#if tls??>
    <#local settings += {
      "ssl.keystore.type": "PKCS12",
      "ssl.keystore.location": tls.keystore,
      "ssl.keystore.password": tls.password
    }>
  </#if>
  <#if kerberos>
    <#local settings += {"sasl.enabled.mechanisms": "GSSAPI", "sasl.kerberos.service.name": "kafka"}>
    <#list listeners as name>
      <#local settings += {"listener.name.${name?lower_case}.gssapi.sasl.jaas.config": byKeytab()}>
    </#list>
  </#if>
  <#return settings>
</#function>

<#-- The pack's own steps log in as the service, and people with their ticket. -->
<#function client asService>
  <#local settings = {"security.protocol": protocol} + trust()>
  <#if kerberos>
    <#local settings += {
      "sasl.kerberos.service.name": "kafka",
      "sasl.jaas.config": asService?then(byKeytab(), login("useTicketCache=true"))
    }>
  </#if>
  <#return settings>
</#function>

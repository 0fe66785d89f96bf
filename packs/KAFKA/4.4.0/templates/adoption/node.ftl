<#-- The settings of a Kafka that was started by hand, as `kafka.Kafka FILE [--override KEY=VALUE]...`. -->
<#import "jvm.ftl" as jvm>

<#function arguments node>
  <#return node.process.args[node.process.args?seq_last_index_of("kafka.Kafka") + 1..]>
</#function>

<#function settingsFile>
  <#return arguments(.data_model)[0]>
</#function>

<#function settings node=.data_model>
  <#local all = node.files["combined.properties"]!node.files["broker.properties"]!node.files["controller.properties"]!{}>
  <#list arguments(node)[1..]?filter(argument -> argument != "--override") as argument>
    <#local pair = argument?remove_beginning("--override=")>
    <#local all += {pair?keep_before("="): pair?keep_after("=")}>
  </#list>
  <#return all>
</#function>

<#function entries text>
  <#return text?split(",")?map(entry -> entry?trim)?filter(entry -> entry?has_content)>
</#function>

<#-- One that uses ZooKeeper counts as a broker, whose reading then refuses it. -->
<#function kind>
  <#local roles = entries(settings()["process.roles"]!"")>
  <#return roles?seq_contains("controller")?then(roles?seq_contains("broker")?then("combined", "controller"), "broker")>
</#function>

<#function logDirectories>
  <#return entries(settings()["log.dirs"]!settings()["log.dir"]!"/tmp/kafka-logs")?map(path -> jvm.absolute(path))>
</#function>

<#function metadata>
  <#return jvm.absolute(settings()["metadata.log.dir"]!logDirectories()[0])>
</#function>

<#-- From the name of its main jar, or else empty. -->
<#function version>
  <#local jars = (process.args + [process.env.CLASSPATH!""])?join(":")?matches(r"kafka_2\.1\d-(\d+\.\d+)\.\d+\.jar")>
  <#return (jars?size gt 0)?then(jars[0]?groups[1], "")>
</#function>

<#-- Orders versions by their first two numbers. -->
<#function rank version>
  <#return version?split(".")[0]?number * 100 + version?split(".")[1]?number>
</#function>

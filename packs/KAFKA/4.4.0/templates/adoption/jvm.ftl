<#-- What a reading needs of a Java process that was started by hand. -->

<#function absolute path>
  <#return path?starts_with("/")?then(path, process.dir + "/" + path?remove_beginning("./"))>
</#function>

<#-- A size such as 128m, in bytes. -->
<#function bytes size>
  <#local unit = {"k": 1024, "m": 1048576, "g": 1073741824, "t": 1099511627776}[size[size?length - 1]?lower_case]!0>
  <#return (unit == 0)?then(size, size[0..<size?length - 1])?number * [unit, 1]?max>
</#function>

<#-- The item for its heap, if it has -Xmx. -->
<#function heap item>
  <#local limits = process.args?filter(argument -> argument?starts_with("-Xmx"))>
  <#if limits?size == 0><#return {}></#if>
  <#return {item: (bytes(limits?last?remove_beginning("-Xmx")) / 1048576)?ceiling?c}>
</#function>

<#-- A note that names its system properties, less those that match `usual`. -->
<#function lostProperties usual>
  <#local names = process.args?filter(argument -> argument?starts_with("-D"))?map(argument -> argument[2..]?keep_before("="))>
  <#local lost = names?filter(name -> !name?matches(usual))>
  <#return (lost?size == 0)?then([], ["these system properties are not carried over: " + lost?join(", ")])>
</#function>

<#function mapping hash>
  <#local pairs = hash?keys?map(key -> '"${key?json_string}": "${hash[key]?json_string}"')>
  <#return "{" + pairs?join(", ") + "}">
</#function>

<#function list texts>
  <#return "[" + texts?map(text -> '"${text?json_string}"')?join(", ") + "]">
</#function>

<#import "/lib/server.ftl" as server>
<@server.properties "broker.properties", server.broker()/>

<#import "/lib/server.ftl" as server>
<@server.properties "controller.properties", server.controller(service["metadata.log.dir"])/>

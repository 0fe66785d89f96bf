<#import "/lib/server.ftl" as server>
<#assign broker = server.broker() controller = server.controller(service["log.dirs"])>
<@server.properties "combined.properties", broker + controller + {
  "process.roles": "broker,controller",
  "listeners": broker.listeners + "," + controller.listeners
}/>

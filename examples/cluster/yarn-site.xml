<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property>
    <name>yarn.acl.enable</name>
    <value>true</value>
  </property>
  <property>
    <name>yarn.admin.acl</name>
    <value>yarn platform</value>
  </property>
  <property>
    <name>yarn.cluster.max-application-priority</name>
    <value>10</value>
  </property>
</configuration>

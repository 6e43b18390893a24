<?xml version="1.0"?>
<!-- The ResourceManager's own settings. -->
<configuration>
  <property>
    <name>yarn.acl.enable</name>
    <value>true</value>
  </property>
  <property>
    <name>yarn.admin.acl</name>
    <value>yarn ops</value>
  </property>
  <property>
    <name>yarn.cluster.max-application-priority</name>
    <value>10</value>
  </property>
</configuration>

<?xml version="1.0"?>
<!-- Laid over the policy at 15:00, to keep training out of the night's pipelines. -->
<configuration>
  <property>
    <name>yarn.scheduler.capacity.root.ml.maximum-application-lifetime</name>
    <value>14400</value>
  </property>
</configuration>

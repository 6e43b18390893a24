<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <!-- A single space is nobody. Unset, root's ACLs would open every queue. -->
  <property>
    <name>yarn.scheduler.capacity.root.queues</name>
    <value>default,prod,research</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.acl_submit_applications</name>
    <value> </value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.acl_administer_queue</name>
    <value> platform</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.priority-acls</name>
    <value>[user=maria,jacob max-priority=4 default-priority=3]
           [group=webadmins max-priority=6 default-priority=4]
           [user=* max-priority=3]</value>
  </property>

  <!-- Ad hoc work, for everyone, for at most ten hours. -->
  <property>
    <name>yarn.scheduler.capacity.root.default.capacity</name>
    <value>30</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.default.acl_submit_applications</name>
    <value>*</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.default.maximum-application-lifetime</name>
    <value>36000</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.default.default-application-lifetime</name>
    <value>7200</value>
  </property>

  <!-- Production. An ACL is "users groups", so a leading space means groups only. -->
  <property>
    <name>yarn.scheduler.capacity.root.prod.capacity</name>
    <value>50</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.prod.queues</name>
    <value>etl,reports</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.prod.priority-acls</name>
    <value>[group=data-eng,analysts max-priority=7 default-priority=5]
           [group=platform max-priority=10 default-priority=5]</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.prod.priority-acls.on-exceed</name>
    <value>reject</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.prod.etl.capacity</name>
    <value>70</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.prod.etl.acl_submit_applications</name>
    <value> data-eng</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.prod.reports.capacity</name>
    <value>30</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.prod.reports.acl_submit_applications</name>
    <value> analysts,data-eng</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.prod.reports.maximum-application-lifetime</name>
    <value>14400</value>
  </property>

  <!-- Each researcher gets a queue of their own, and four have capacity at a time. -->
  <property>
    <name>yarn.scheduler.capacity.root.research.capacity</name>
    <value>20</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.research.acl_submit_applications</name>
    <value> research</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.research.maximum-application-lifetime</name>
    <value>259200</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.research.auto-create-child-queue.enabled</name>
    <value>true</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.research.leaf-queue-template.capacity</name>
    <value>25</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.queue-mappings</name>
    <value>g:research:research.%user</value>
  </property>
</configuration>

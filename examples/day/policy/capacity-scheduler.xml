<?xml version="1.0"?>
<!-- A data team's cluster: pipelines, model training, and a home queue for each analyst. -->
<configuration>
  <property>
    <name>yarn.scheduler.capacity.root.queues</name>
    <value>default,prod,ml,homes</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.acl_submit_applications</name>
    <value> </value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.acl_administer_queue</name>
    <value> ops</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.priority-acls</name>
    <value>[user=airflow,hive max-priority=8 default-priority=6]
           [group=ops max-priority=10 default-priority=5]
           [group=analysts,science max-priority=4 default-priority=2]
           [user=* max-priority=1]</value>
  </property>

  <!-- Anyone may run something small. -->
  <property>
    <name>yarn.scheduler.capacity.root.default.capacity</name>
    <value>10</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.default.acl_submit_applications</name>
    <value>*</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.default.maximum-application-lifetime</name>
    <value>3600</value>
  </property>

  <!-- Pipelines and reports. -->
  <property>
    <name>yarn.scheduler.capacity.root.prod.capacity</name>
    <value>45</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.prod.queues</name>
    <value>etl,reports</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.prod.maximum-application-lifetime</name>
    <value>21600</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.prod.etl.capacity</name>
    <value>70</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.prod.etl.acl_submit_applications</name>
    <value>airflow data-eng</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.prod.reports.capacity</name>
    <value>30</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.prod.reports.acl_submit_applications</name>
    <value>airflow,~hive</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.prod.reports.default-application-lifetime</name>
    <value>1800</value>
  </property>

  <!-- Training runs are long. -->
  <property>
    <name>yarn.scheduler.capacity.root.ml.capacity</name>
    <value>25</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.ml.acl_submit_applications</name>
    <value> science</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.ml.maximum-application-lifetime</name>
    <value>43200</value>
  </property>

  <!-- Four analysts at a time have a guarantee. -->
  <property>
    <name>yarn.scheduler.capacity.root.homes.capacity</name>
    <value>20</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.homes.acl_submit_applications</name>
    <value> analysts</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.homes.auto-create-child-queue.enabled</name>
    <value>true</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.homes.leaf-queue-template.capacity</name>
    <value>25</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.homes.leaf-queue-template.maximum-application-lifetime</name>
    <value>14400</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.queue-mappings</name>
    <value>g:science:ml,g:analysts:homes.%user</value>
  </property>
</configuration>

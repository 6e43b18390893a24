<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.github.yarn-authzd</groupId>
    <artifactId>authzd-yarn-parent</artifactId>
    <version>1</version>
  </parent>
  <artifactId>authzd-yarn</artifactId>
  <description>Connects Hadoop's ResourceManager to authzd</description>

  <properties>
    <maven.compiler.release>8</maven.compiler.release>
    <!-- The jar is compiled once, and links with Hadoop 3.1.1 to 3.5.0. -->
    <hadoop.api.version>3.4.1</hadoop.api.version>
  </properties>

  <!-- Jackson, HttpClient and SLF4J are those that every ResourceManager has. -->
  <dependencies>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-yarn-server-resourcemanager</artifactId>
      <version>${hadoop.api.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-common</artifactId>
      <version>${hadoop.api.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
    </dependency>
  </dependencies>

  <build>
    <finalName>authzd-yarn</finalName>
  </build>
</project>

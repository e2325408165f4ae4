<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>io.lockstep</groupId>
  <artifactId>lockstep-notebooks</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <description>The Java kernel and the plotting library, for bin/notebooks. Not part of the build</description>

  <dependencies>
    <dependency>
      <groupId>io.github.padreati</groupId>
      <artifactId>rapaio-jupyter-kernel</artifactId>
      <version>3.0.1</version>
    </dependency>
    <dependency>
      <groupId>org.jfree</groupId>
      <artifactId>jfreechart</artifactId>
      <version>1.5.6</version>
    </dependency>
  </dependencies>
</project>

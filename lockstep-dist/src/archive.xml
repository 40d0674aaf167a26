<?xml version="1.0" encoding="UTF-8"?>
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>archive</id>
  <!-- Nearly all of it is jars, which are compressed already. -->
  <formats><format>tar</format></formats>
  <fileSets>
    <fileSet>
      <directory>${project.basedir}/../bin</directory>
      <outputDirectory>bin</outputDirectory>
      <fileMode>0755</fileMode>
    </fileSet>
    <fileSet>
      <directory>${project.basedir}/..</directory>
      <outputDirectory>.</outputDirectory>
      <includes>
        <include>CHANGELOG.md</include>
        <include>LICENSE</include>
        <include>NOTICE</include>
        <include>README.md</include>
        <include>clients/*.py</include>
        <include>docs/*</include>
        <include>examples/fashion-mnist.yaml</include>
        <include>examples/shop.yaml</include>
        <include>examples/data/shop-events.csv</include>
        <include>examples/cluster/*</include>
        <include>examples/data/*.parquet</include>
        <include>examples/data/README.md</include>
      </includes>
    </fileSet>
  </fileSets>
  <dependencySets>
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
      <useProjectArtifact>false</useProjectArtifact>
    </dependencySet>
  </dependencySets>
</assembly>

<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.lockstep</groupId>
    <artifactId>lockstep-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>lockstep-services</artifactId>
  <description>Lockstep's services, over Arrow Flight</description>

  <properties>
    <maven.javadoc.skip>false</maven.javadoc.skip>
    <!-- These tests mostly wait for heartbeats. -->
    <forkCount>2</forkCount>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.lockstep</groupId>
      <artifactId>lockstep-jobs</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.arrow</groupId>
      <artifactId>flight-core</artifactId>
      <version>19.0.0</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <!-- Servers inherit lockstep-core's contract suite. A test-jar would break builds that skip tests. -->
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <executions>
          <execution>
            <id>default-testCompile</id>
            <configuration>
              <compileSourceRoots>
                <root>${project.build.testSourceDirectory}</root>
                <root>${project.basedir}/../lockstep-core/src/test/java</root>
              </compileSourceRoots>
              <testIncludes>
                <include>dev/lockstep/services/**/*.java</include>
                <include>dev/lockstep/train/AwkwardNetwork.java</include>
                <include>dev/lockstep/train/ReducerContract.java</include>
                <include>dev/lockstep/train/Scenario.java</include>
                <include>dev/lockstep/train/Toy.java</include>
              </testIncludes>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <argLine>--add-opens=java.base/java.nio=ALL-UNNAMED ${test.jit}</argLine>
        </configuration>
      </plugin>
      <!-- What Spark 4 and lockstep-spark-all.jar lack. That jar has Jackson under another name. -->
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>shade</goal>
            </goals>
            <configuration>
              <outputFile>${project.build.directory}/lockstep-services-spark.jar</outputFile>
              <createDependencyReducedPom>false</createDependencyReducedPom>
              <artifactSet>
                <includes>
                  <include>dev.lockstep:lockstep-services</include>
                  <include>org.apache.arrow:flight-core</include>
                  <include>io.grpc:*</include>
                  <include>io.perfmark:*</include>
                  <include>com.google.guava:*</include>
                  <include>com.google.api.grpc:*</include>
                  <include>com.google.protobuf:*</include>
                </includes>
              </artifactSet>
              <relocations>
                <relocation>
                  <pattern>com.fasterxml.jackson</pattern>
                  <shadedPattern>dev.lockstep.shaded.jackson</shadedPattern>
                </relocation>
              </relocations>
              <filters>
                <filter>
                  <artifact>*:*</artifact>
                  <excludes>
                    <exclude>**/module-info.class</exclude>
                    <exclude>META-INF/MANIFEST.MF</exclude>
                  </excludes>
                </filter>
              </filters>
              <transformers>
                <transformer implementation="org.apache.maven.plugins.shade.resource.ServicesResourceTransformer"/>
              </transformers>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>

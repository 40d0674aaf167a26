"""What users get: the archive of `mvn package`, and lockstep-core as another project's dependency."""

import re
import shutil
import subprocess
import zipfile
from pathlib import Path

from running import ROOT, JobTest, history

[VERSION] = re.findall(r"lockstep-parent</artifactId>\s*<version>(.*)</version>", (ROOT / "pom.xml").read_text())
DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0"
POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>org.example</groupId><artifactId>user</artifactId><version>1</version>
  <properties><maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target></properties>
  <dependencies>
    <dependency><groupId>dev.lockstep</groupId><artifactId>lockstep-core</artifactId><version>{VERSION}</version></dependency>
  </dependencies>
</project>"""


class ShippingTest(JobTest):
    def test_the_archive_trains_from_any_folder_without_maven(self):
        place = self.folder / "a place"
        place.mkdir()
        subprocess.run(["tar", "-xf", ROOT / f"lockstep-dist/target/lockstep-{VERSION}.tar", "-C", place], check=True)
        home = place / f"lockstep-{VERSION}"
        tools = self.folder / "tools"
        tools.mkdir()
        for program in {*Path("/usr/bin").iterdir()} - {*Path("/usr/bin").glob("mvn*"), Path("/usr/bin/java")}:
            (tools / program.name).symlink_to(program)
        (tools / "java").symlink_to(shutil.which("java"))
        (tools / "lockstep").symlink_to(home / "bin/lockstep")
        self.env |= {"PATH": str(tools), "JAVA_HOME": ""}
        self.start("lockstep", "train", home / "examples/fashion-mnist.yaml", "--out=run", "--procs=2").finish()
        self.assertGreater(history(self.out)[-1]["val_accuracy"], 0.835)
        self.assertTrue((home / "lib/lockstep.jsa").exists() and (home / "LICENSE").exists())
        self.assertFalse([jar for jar in (home / "lib").iterdir() if re.search("cuda|gpu|junit|spark", jar.name)])
        complete = 'source <(lockstep completion); COMP_WORDS=(lockstep train --tra); COMP_CWORD=2; COMP_LINE="${COMP_WORDS[*]}"'
        self.assertEqual(
            self.start("bash", "-c", f'{complete}; _complete_lockstep 2>/dev/null; echo "${{COMPREPLY[*]}}"').finish().strip(),
            "--trace",
        )

    def test_another_maven_project_trains_with_no_jvm_flag(self):
        self.start("mvn", "-B", "-f", ROOT, "-Dquick", "-Dmaven.test.skip", "-pl", "lockstep-core", "-am", "install").finish()
        (self.folder / "pom.xml").write_text(POM)
        sources = self.folder / "src/main/java"
        sources.mkdir(parents=True)
        shutil.copy(ROOT / "examples/src/main/java/dev/lockstep/examples/Spirals.java", sources)
        self.start("mvn", "-B", "compile", f"{DEPENDENCIES}:build-classpath", "-Dmdep.outputFile=class-path").finish()
        jars = (self.folder / "class-path").read_text()
        self.assertFalse([jar for jar in jars.split(":") if Path(jar).is_relative_to(ROOT)])
        self.start("java", "-cp", f"target/classes:{jars}", "dev.lockstep.examples.Spirals", self.out).finish()
        self.assertTrue((self.out / "model.safetensors").exists())

    def test_the_javadoc_has_the_api_and_the_sources_have_the_rest(self):
        javadoc, sources = (
            zipfile.ZipFile(ROOT / f"lockstep-core/target/lockstep-core-{VERSION}-{kind}.jar").namelist()
            for kind in ("javadoc", "sources")
        )
        self.assertIn("dev/lockstep/train/Trainer.html", javadoc)
        self.assertFalse([name for name in javadoc if "/internal/" in name])
        self.assertIn("dev/lockstep/internal/Packet.java", sources)

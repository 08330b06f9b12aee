import { describeProject } from "./project.js";
import { javaHomeFolder } from "./toolchains.js";

const sources = {
  "src/main/java/Calc.java": "class Calc { static int add(int a, int b) { return a + b; } }\n",
  "src/test/java/CalcTest.java": `public class CalcTest {
  @org.junit.Test public void adds() throws Exception {
    java.io.File.createTempFile("calc", null).delete();
    org.junit.Assert.assertEquals(5, Calc.add(3, 2));
  }
}
`,
};
const shared = {
  env: ({ home }) => javaHomeFolder(home),
  source: "src/main/java/Calc.java",
  failure: /expected:<5> but was:<1>/,
};
const plugin = (name, version) =>
  `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;

describeProject("Maven", {
  files: {
    ".gitignore": "target\n",
    "pom.xml": `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>calc</artifactId><version>1</version>
  <properties><maven.compiler.release>11</maven.compiler.release></properties>
  <dependencies>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>
  </dependencies>
  <build><plugins>${plugin("resources", "3.3.1")}${plugin("compiler", "3.13.0")}${plugin("surefire", "3.2.5")}</plugins></build>
</project>
`,
    ...sources,
  },
  ...shared,
  check: "mvn -B -q test",
});

// The user's own daemon is still up during the run, as it is for three hours after any build. It is not confined, so the
// run must not hand its builds to it.
describeProject("Gradle", {
  files: {
    ".gitignore": "build\n.gradle\n",
    "settings.gradle": 'rootProject.name = "calc"\n',
    "build.gradle": `plugins { id "java" }
repositories { mavenCentral() }
dependencies { testImplementation "junit:junit:4.13.2" }
test { testLogging { exceptionFormat = "full" } }
`,
    ...sources,
  },
  ...shared,
  check: "gradle test",
  stop: "gradle --stop",
});

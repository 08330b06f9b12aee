import { join } from "node:path";
import { describeProject } from "./project.js";

const project = (properties, items = "") => `<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><TargetFramework>net10.0</TargetFramework>${properties}</PropertyGroup>
  <ItemGroup>${items}</ItemGroup>
</Project>
`;

// The test packs a feed of its own, so it needs no nuget.org. The user has restored Checks, and never Extra.
describeProject(".NET", {
  files: {
    ".gitignore": "bin\nobj\n",
    "nuget.config":
      '<configuration><packageSources><clear /><add key="local" value="%FEED%" /></packageSources></configuration>\n',
    "all.slnx": '<Solution><Project Path="calc/Calc.csproj" /><Project Path="checks/Checks.csproj" /></Solution>\n',
    "checks/Checks.csproj": project(""),
    "checks/Check.cs": `public static class Check {
  public static int Equal(int wanted, int found) { System.Console.WriteLine("got " + found); return wanted == found ? 0 : 1; }
}
`,
    "calc/Calc.csproj": project(
      "<OutputType>Exe</OutputType>",
      '<PackageReference Include="Checks" Version="1.0.0" />',
    ),
    "calc/Calc.cs": "static class Calc { public static int Add(int a, int b) => a + b; }\n",
    "calc/Program.cs": "return Check.Equal(5, Calc.Add(3, 2));\n",
  },
  env: ({ dir }) => ({ FEED: join(dir, "feed"), DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: "1" }),
  install:
    'mkdir "$FEED" && dotnet pack checks -o "$FEED" && dotnet pack checks -o "$FEED" --no-build -p:PackageId=Extra',
  check: "dotnet run --project calc",
  source: "calc/Calc.cs",
  failure: /got 1/,
  more: {
    // MSBuild builds the projects of a solution in several processes, which meet at sockets in /tmp.
    builds: "dotnet build",
    restores: `sed -i 's/"Checks"/"Extra"/' calc/Calc.csproj && dotnet restore calc &&
      test -f ~/.nuget/packages/extra/1.0.0/extra.nuspec && git checkout .`,
  },
  stop: "dotnet build-server shutdown",
});

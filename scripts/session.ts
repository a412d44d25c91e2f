// One run, from its brief to its verdict. It has no tracker token. Arguments: AFK_HOME and the run's id.
import { homeAt } from "./lib/host/home.ts";
import { build, regate } from "./lib/session/build.ts";
import { conduct } from "./lib/session/conduct.ts";

const [root = "", id = ""] = process.argv.slice(2);

await conduct(homeAt(root), id, async (run) => {
  const { work } = run;
  switch (work.do) {
    case "build":
      return build(run, work.gateBase);
    case "regate":
      return regate(run);
    case "fix":
      return (await import("./lib/session/fix.ts")).fix(run, work);
    case "integrate":
      return (await import("./lib/session/integrate.ts")).integrate(run, work.pulls);
    case "attend":
      return (await import("./lib/session/attend.ts")).attend(run, work.resume);
    case "merge":
      return (await import("./lib/session/merge.ts")).gateMerge(run);
    case "plan":
      return (await import("./lib/session/wave.ts")).planWave(run, work.open);
    case "check":
      return (await import("./lib/session/check.ts")).checkCriteria(run, work.criteria);
  }
});
process.exit();

/** What a person sees and does in each tracker. `pushed` gives every commit that was ever the head of a branch of afk's. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../../scripts/lib/host/files.ts";
import { writeFiles } from "../rig/scratch.ts";

export function githubDesk({ repo }) {
  const heads = new Set();
  const sync = repo.sync.bind(repo);
  repo.sync = () => {
    const now = sync();
    for (const [branch, sha] of now) if (branch.startsWith("afk/")) heads.add(sha);
    return now;
  };
  const pullsOf = (number, pulls = repo.pulls) => pulls.filter(({ branch }) => branch === `afk/${number}`);
  return {
    pushed: () => [...heads],
    merge: (pull, method = "squash") => repo.merge(pull, method),
    comment: (pull, body) => repo.comment(pull, body),

    close(number) {
      for (const pull of pullsOf(number)) if (pull.state === "open") repo.closePull(pull);
      if (repo.get(number).state === "open") repo.close(number);
    },

    issues(numbers) {
      const all = repo.pulls;
      return numbers.map((number) => {
        const [issue, pulls] = [repo.get(number), pullsOf(number, all)];
        const bodies = [issue, ...pulls].flatMap(({ comments }) => comments.map(({ body }) => body));
        const comments = bodies.filter((body) => !body.startsWith("/afk"));
        return { number, open: issue.state === "open", labels: issue.labels, pulls, comments };
      });
    },
  };
}

export function builtinDesk(w) {
  const log = join(w.root, "pushed");
  writeFiles(w.remote, { "hooks/post-receive": `#!/bin/sh\ncat >> ${log}\n` });
  const folder = w.home.tracker("web");
  const files = (pattern) =>
    [...new Bun.Glob(pattern).scanSync(folder)].sort().map((name) => {
      const text = readFileSync(join(folder, name), "utf8");
      const field = (key) => new RegExp(`^${key}: (.*)$`, "m").exec(text)?.[1];
      const state = field("state") ?? (name.includes("closed/") ? "closed" : "open");
      const comments = text.match(/^<!-- afk .*?^<!-- end -->/gms) ?? [];
      return { number: Number(/\d+/.exec(name)), state, labels: field("labels")?.match(/[\w-]+/g) ?? [], comments };
    });
  const issue = (number) => files(`issues/**/${number}{,-*}.md`)[0];
  const pullsOf = (number) => files(`changes/**/*-afk-${number}.md`);
  /** A command that was killed is typed again. */
  const until = async (isDone, ...args) => {
    while (!isDone()) {
      const { code, stderr } = await w.afk(...args);
      if (code !== 0 && code !== 137 && !isDone()) throw new Error(`afk ${args.join(" ")}: ${stderr}`);
    }
  };
  const isOver = (pull) => () => files(`changes/**/${pull}-*.md`)[0].state !== "open";
  return {
    pushed: () => readText(log)?.match(/(?<= )(?!0+ )\w+(?= refs\/heads\/afk\/)/g) ?? [],
    merge: (pull) => until(isOver(pull), "cr", "merge", "web", pull),

    async close(number) {
      for (const pull of pullsOf(number)) await until(isOver(pull.number), "cr", "close", "web", pull.number);
      await until(() => issue(number).state !== "open", "issue", "close", "web", number);
    },

    issues: (numbers) =>
      numbers.map((number) => ({ ...issue(number), open: issue(number).state === "open", pulls: pullsOf(number) })),
  };
}

import { expect, test } from "bun:test";
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { loadEnv, parseEnv } from "../scripts/lib/config/env.ts";
import { homeAt } from "../scripts/lib/host/home.ts";
import { scratch, writeFiles } from "./rig/scratch.ts";

function homeWith(text) {
  const home = homeAt(scratch());
  writeFiles(home.root, { "config/env": text });
  return home;
}

test("values are read as people type them", () => {
  const lines = [
    "\uFEFFexport A = one # why",
    "# B=no",
    "B='$x # y'",
    'C="a \\"b\\"\\n" # z',
    "D=a#b=c",
    "E=",
    'F="1',
    '2"',
  ];
  const vars = { A: "one", B: "$x # y", C: 'a "b"\n', D: "a#b=c", E: "", F: "1\n2" };
  expect(parseEnv(lines.join("\r\n"))).toEqual(vars);
  expect(loadEnv(homeWith(lines.join("\r\n")))).toEqual({ vars, problems: [] });
});

test("PATH is expanded, with each folder once, and the process is left alone", () => {
  const before = process.env.PATH;
  const { vars } = loadEnv(homeWith('PATH=~/a:/b\nPATH="$HOME/c:${PATH}:/b:"\nDIR=~/d'));
  expect(vars).toEqual({ PATH: `${homedir()}/c:${homedir()}/a:/b`, DIR: `${homedir()}/d` });
  expect(loadEnv(homeWith("PATH=/new:$PATH")).vars.PATH).toStartWith(`/new:${before.split(":")[0]}`);
  expect(process.env.PATH).toBe(before);
});

test.each([
  "SECRET",
  "KEY: SECRET",
  'KEY="SECRET',
  "KEY=$(cat SECRET)",
  "KEY=$SECRET",
  "KEY=“SECRET”",
  "KEY=SECRET\ufffd",
  "PATH=$SECRET/bin",
])("%s is a problem with its line and without its value, and hides no other line", (line) => {
  const { vars, problems } = loadEnv(homeWith(`A=1\n${line}\nB="2"\n`));
  expect(vars).toEqual({ A: "1", B: "2" });
  expect(problems).toEqual([expect.stringMatching(/^config\/env:2: (?!.*SECRET)/)]);
});

test("a file that others can read is tightened, and a missing one is no problem", () => {
  const home = homeWith("A=1");
  loadEnv(home);
  expect(statSync(home.envFile).mode & 0o777).toBe(0o600);
  expect(loadEnv(homeAt(scratch()))).toEqual({ vars: {}, problems: [] });
});

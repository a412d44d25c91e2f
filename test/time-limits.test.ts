import { expect, test } from "bun:test";
import { aftermath, outcomes, sharedLines, withIssue, withModel } from "./rig/endings.ts";
import { processesWith } from "./rig/processes.ts";

/** A process in a session of its own, with no environment, that only KILL ends. `word` finds it. */
const daemon = (word) =>
  `(setsid env -i /bin/sh -c 'trap "" INT TERM; : > "$1/daemon"; while :; do sleep 1; done' ${word} $SHARED &); await daemon`;

test.concurrent.each([true, "none"])(
  "attempt_timeout ends an agent that ignores TERM, and its detached grandchild (sandbox: %p)",
  async (sandbox) => {
    const word = crypto.randomUUID();
    const traps = 'for s in INT TERM; do trap "echo $s >> $SHARED/signals" $s; done';
    const agent = `${traps}; touch work; commit; ${daemon(word)}; while :; do sleep 0.2; done`;
    const settings = { attempt_timeout: "4s", ...(sandbox === "none" && { sandbox }) };
    await using w = await withIssue(agent, { settings });
    await w.tick("launch");
    await w.reached("daemon");
    expect(processesWith(word)).not.toEqual([]);
    await w.quiet();
    expect([processesWith(word), sharedLines(w, "signals")]).toEqual([[], ["INT", "TERM"]]);
    expect(w.finals()).toMatchObject([{ outcome: "success", draft_why: "cut" }]);
    expect(w.repo.pulls).toMatchObject([{ draft: true, body: expect.stringContaining("still working after 4s") }]);
  },
);

test.concurrent("a green run leaves no daemon behind either", async () => {
  const word = crypto.randomUUID();
  await using w = await withIssue(`${daemon(word)}; touch work; commit`, { settings: { sandbox: "none" } });
  await w.night();
  expect([outcomes(w), processesWith(word)]).toEqual([["success"], []]);
});

test.concurrent("silence_timeout interrupts Claude Code, which still reports its cost", async () => {
  await using w = await withModel([{ run: "touch work" }, { hang: true }], { silence_timeout: "8s" });
  await w.night();
  expect(w.finals()).toMatchObject([{ draft_why: "cut", reason: expect.stringContaining("printed nothing for 8s") }]);
  expect(w.finals()[0].cost_usd).toBeGreaterThan(0);
});

test.concurrent("verify_timeout ends a gate that hangs, which frees the lock for the next run", async () => {
  const verify_cmd = "test ! -e hang || exec sleep 600";
  const settings = { verify_cmd, verify_timeout: "8s", max_attempts: 1, jobs: 2 };
  await using w = await withIssue("touch hang; commit", { settings });
  await w.addIssue();
  await w.night();
  expect(aftermath(w, 1).comments).toEqual([expect.stringContaining("still running after 8s")]);
  expect(aftermath(w, 2).outcome).toBe("success");
});

test.concurrent("a session ends itself at its deadline, with no tick to do it", async () => {
  await using w = await withIssue("exec sleep 600", { settings: { budget: "2s" } });
  await w.night();
  expect(aftermath(w)).toMatchObject({ outcome: "timeout", strikes: 1, worktree: true });
});

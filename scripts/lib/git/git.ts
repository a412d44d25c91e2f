import { type Env, type ExecOptions, type ExecResult, exec } from "../host/exec.ts";
import { Failure } from "../rules/errors.ts";

export type GitOptions = Pick<ExecOptions, "stdin" | "into" | "timeout" | "env">;

export type Git = {
  /** For commands whose exit code is an answer. */
  attempt(args: string[], options?: GitOptions): Promise<ExecResult>;
  /** What git printed, without the last newline. Throws when it fails. */
  run(args: string[], options?: GitOptions): Promise<string>;
};

/** Messages are read, so the locale is pinned; a missing credential fails at once. */
export const GIT_ENV = { LC_ALL: "C", GIT_TERMINAL_PROMPT: "0", GCM_INTERACTIVE: "never", GIT_NO_REPLACE_OBJECTS: "1" };

/** Who makes the commits that no person or agent wrote. */
export const AFK_AUTHOR = {
  GIT_AUTHOR_NAME: "afk",
  GIT_AUTHOR_EMAIL: "afk@localhost",
  GIT_COMMITTER_NAME: "afk",
  GIT_COMMITTER_EMAIL: "afk@localhost",
};

export function gitThrough(place: string, attempt: Git["attempt"]): Git {
  return {
    attempt,
    async run(args, options) {
      const { code, stdout, stderr } = await attempt(args, options);
      if (code === 0) return stdout.replace(/\n$/, "");
      throw new Failure(`git ${args[0]} failed in ${place}: ${(stderr || stdout).trim().slice(-1000)}`);
    },
  };
}

/** Git in a repository that no agent has touched. Hooks are off: the user's global ones are not meant for afk. */
export function gitIn(folder: string, env: Env = {}): Git {
  return gitThrough(folder, (args, options) =>
    exec(["git", "-C", folder, "-c", "core.hooksPath=/dev/null", ...args], {
      ...options,
      env: {
        ...process.env,
        GIT_DIR: undefined,
        GIT_WORK_TREE: undefined,
        GIT_INDEX_FILE: undefined,
        ...GIT_ENV,
        ...env,
        ...options?.env,
      },
    }),
  );
}

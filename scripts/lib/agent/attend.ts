/** `attend.ts <loan as JSON> <argv…>`: stays outside the sandbox of an interactive agent, to keep its login in step. */
import { type Loan, withLogin } from "./shared-login.ts";

const [loan = "", ...argv] = process.argv.slice(2);

process.exitCode = await withLogin(JSON.parse(loan) as Loan, () => {
  const agent = Bun.spawn(argv, { stdio: ["inherit", "inherit", "inherit"] });
  // Ctrl-C reaches the agent through the terminal.
  process.on("SIGINT", () => {});
  for (const name of ["SIGTERM", "SIGHUP"] as const) process.on(name, () => agent.kill(name));
  return agent.exited;
});

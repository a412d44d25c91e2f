/** One word for `sh`, whatever it holds. */
export function quoted(word: string): string {
  return /^[\w/.,:@+-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

/** A script that becomes this command, and passes its own arguments on. */
export function execScript(argv: string[]): string {
  return `#!/bin/sh\nexec ${argv.map(quoted).join(" ")} "$@"\n`;
}

/** A command from the settings or an issue. A failure inside a pipe, as in `make test | tee log`, fails it. */
export function shellArgv(command: string): string[] {
  return ["bash", "-o", "pipefail", "-c", "--", command];
}

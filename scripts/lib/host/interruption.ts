/** Fires on Ctrl-C and on `kill`. A terminal that closes leaves the runs to go on. */
export function interruption(): AbortSignal {
  const interrupted = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interrupted.abort());
  return interrupted.signal;
}

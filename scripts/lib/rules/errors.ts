/** A failure that is explained to the user as it is, with no stack trace. */
export class Failure extends Error {
  readonly exitCode: number = 1;
}

/** Bad arguments or settings. */
export class UsageError extends Failure {
  override readonly exitCode = 2;
}

/** The request was understood and turned down: paused, at the cap, already claimed. */
export class Refusal extends Failure {
  override readonly exitCode = 3;
}

/** The tracker or the remote said a definite no, so a retry would get the same answer. Any other error is unknown. */
export class Rejected extends Failure {}

/** The tracker asked to be left alone until `until` (epoch milliseconds). */
export class RateLimited extends Failure {
  constructor(
    message: string,
    readonly until: number,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return (error as { code?: string } | null)?.code;
}

/** For `catch`: a definite no becomes this value, and an unknown result still throws. */
export function rejectedAs<T>(value: T): (error: unknown) => T {
  return (error) => {
    if (error instanceof Rejected) return value;
    throw error;
  };
}

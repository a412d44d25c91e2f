import pLimit from "p-limit";
import { readJson, writeJson } from "../../host/files.ts";
import { Failure, messageOf, RateLimited } from "../../rules/errors.ts";
import { HOUR, iso, MINUTE, SECOND } from "../../rules/time.ts";
import type { Client } from "./client.ts";

export type Reply = { status: number; headers: Headers; text: string };

type Sending = { method?: string; headers?: Record<string, string>; body?: string; redirect?: "manual" };

/** GitHub gives up on a request after 10 s, so a longer silence is a dead connection. */
export const REQUEST_TIMEOUT = 30 * SECOND;

/** GitHub's limits last an hour. A time much further off comes from a wrong clock, and would stop afk until then. */
const LONGEST_WAIT = 2 * HOUR;

const API_VERSION = "2022-11-28";

/** GitHub allows a user 100 requests at once, and two ticks may be at work together. */
const inTurn = pLimit(48);

/** GitHub answered with an error status. Only a caller that wrote something knows whether it is a definite no. */
class HttpFailure extends Failure {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof HttpFailure && statuses.includes(error.status);
}

/** For a read whose failure the caller reports as unknown. A rate limit still stops the whole pass. */
export function unknown(error: unknown): null {
  if (error instanceof RateLimited || !(error instanceof Failure)) throw error;
  return null;
}

function rateLimited(client: Client, until: number): RateLimited {
  return new RateLimited(`GitHub's rate limit for ${client.token.from} is used up until ${iso(until)}`, until);
}

function notBefore(client: Client): number {
  const until = readJson<number>(client.notBeforeFile) ?? 0;
  return until <= Date.now() + LONGEST_WAIT ? until : 0;
}

/** Stores the time that GitHub names, for every process and repo that uses this token. */
export function backOff(client: Client, headers: Headers): RateLimited {
  const now = Date.now();
  const retry = now + Number(headers.get("retry-after")) * SECOND;
  const reset = headers.get("x-ratelimit-remaining") === "0" ? Number(headers.get("x-ratelimit-reset")) * SECOND : 0;
  const named = [retry, reset].find((time) => time > now) ?? now + MINUTE;
  const until = Math.max(Math.min(named, now + LONGEST_WAIT), notBefore(client));
  writeJson(client.notBeforeFile, until);
  return rateLimited(client, until);
}

function isRateLimit({ status, headers, text }: Reply): boolean {
  if (status === 422) return text.includes("was submitted too quickly");
  const named = headers.has("retry-after") || headers.get("x-ratelimit-remaining") === "0";
  return status === 429 || (status === 403 && (named || /rate limit|abuse detection/i.test(text)));
}

function explanationIn(text: string): string {
  try {
    const { message, errors = [] } = JSON.parse(text);
    const details = errors.map((e: Record<string, string>) => e.message ?? (e.code ? `${e.field} ${e.code}` : e));
    return [message, ...details].join(": ").slice(0, 500);
  } catch {
    return "no explanation";
  }
}

function failureOf(client: Client, request: string, { status, text }: Reply): HttpFailure {
  const next =
    status === 401
      ? `The token from ${client.token.from} is wrong or has expired. Next: put a new one in config/env, or run gh auth login`
      : status >= 500
        ? "Next: try again later"
        : "Next: afk doctor";
  return new HttpFailure(`GitHub answered ${status} to ${request} (${explanationIn(text)}). ${next}`, status);
}

/** Every request goes through here, once. The body is read whole, so a cut reply is never taken for a short one. */
export function send(client: Client, target: string, sending: Sending = {}): Promise<Reply> {
  return inTurn(async () => {
    const until = notBefore(client);
    if (until > Date.now()) throw rateLimited(client, until);

    const url = new URL(target.startsWith("/") ? client.api + target : target);
    if (url.origin !== new URL(client.api).origin) {
      throw new Failure(`${client.api} links to ${url.origin}, which must not get the token. Next: check api_url`);
    }
    const request = `${sending.method ?? "GET"} ${url.pathname}`;
    const headers = {
      ...sending.headers,
      ...(sending.body && { "content-type": "application/json" }),
      accept: "application/vnd.github+json",
      authorization: `Bearer ${client.token.value}`,
      "user-agent": "afk-engine",
      "x-github-api-version": API_VERSION,
    };
    // Bun sends a request again when a reused connection dies, so a write gets a connection of its own.
    const keepalive = sending.body === undefined || sending.body.startsWith('{"query":"query');
    let reply: Reply;
    try {
      const response = await fetch(url, {
        ...sending,
        headers,
        keepalive,
        signal: AbortSignal.timeout(REQUEST_TIMEOUT),
      });
      reply = { status: response.status, headers: response.headers, text: await response.text() };
    } catch (error) {
      throw new Failure(`${url.host} gave no whole answer to ${request} (${messageOf(error)}). Next: try again later`);
    }
    if (isRateLimit(reply)) throw backOff(client, reply.headers);
    if (reply.status >= 400) throw failureOf(client, request, reply);
    return reply;
  });
}

export function jsonOf<T>(client: Client, reply: Reply): T {
  try {
    return JSON.parse(reply.text) as T;
  } catch {
    throw new Failure(`${client.api} did not answer with whole JSON. Next: if it happens again, check api_url`);
  }
}

import { respond } from "./api.ts";
import { failure } from "./rest.ts";

function limitHeaders(seconds) {
  return { "x-ratelimit-remaining": "0", "x-ratelimit-reset": `${Math.ceil(Date.now() / 1000 + seconds)}` };
}

/** Each takes the function that would serve the request, and the fault's options. */
export const FAULTS = {
  down: () => respond(failure(503, "Service Unavailable")),
  status: (_, { status, message = "Refused" }) => respond(failure(status, message)),
  hang: (_, { stopped }) => stopped.then(() => new Response(null, { status: 503 })),

  async "write then 502"(serve) {
    await serve();
    return new Response("<html>Bad Gateway</html>", { status: 502 });
  },

  /** The request takes effect, and half of the reply arrives. */
  async "cut body"(serve) {
    const response = await serve();
    if (response.status === 304) return response;
    const bytes = await response.bytes();
    return new Response(bytes.subarray(0, bytes.length >> 1), response);
  },

  "rate limit"(_, { seconds = 3600, path }) {
    const message = "API rate limit exceeded";
    const reply = path.endsWith("/graphql")
      ? { body: { errors: [{ type: "RATE_LIMITED", message }] } }
      : failure(403, message);
    return respond({ ...reply, headers: limitHeaders(seconds) });
  },

  "secondary limit": (_, { seconds }) =>
    respond({
      ...failure(seconds ? 429 : 403, "You have exceeded a secondary rate limit"),
      headers: seconds ? { "retry-after": `${seconds}` } : {},
    }),
};

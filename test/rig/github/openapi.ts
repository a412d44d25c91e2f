import spec from "../../fixtures/github/openapi.json";

function typeOf(value) {
  if (Array.isArray(value)) return "array";
  return Number.isInteger(value) ? "integer" : typeof value;
}

/** How a value departs from a schema. The rig sends only the fields that matter, so only requests must be complete. */
function departures(value, given, place, complete) {
  const schema = given.$ref ? spec.schemas[given.$ref] : given;
  if (value === undefined || (value === null && (schema.nullable || given.nullable))) return [];
  if (schema.anyOf) {
    const tries = schema.anyOf.map((option) => departures(value, option, place, complete));
    return tries.some((found) => found.length === 0) ? [] : tries[0];
  }
  if (value === null || typeOf(value) !== schema.type)
    return [`${place} is ${JSON.stringify(value)}, not ${schema.type}`];
  if (schema.enum && !schema.enum.includes(value)) return [`${place} may not be ${value}`];
  if (schema.items) return value.flatMap((item) => departures(item, schema.items, `${place}[]`, complete));
  if (!schema.properties) return [];
  const missing = complete ? (schema.required ?? []).filter((key) => !(key in value)) : [];
  return [
    ...missing.map((key) => `${place}.${key} is missing`),
    ...Object.entries(value).flatMap(([key, field]) =>
      schema.properties[key]
        ? departures(field, schema.properties[key], `${place}.${key}`, complete)
        : `${place}.${key} is not in the description`,
    ),
  ];
}

export function checkRequest(route, query, body) {
  const operation = spec.operations[route];
  const typed = Object.entries(query).map(([key, text]) => [key, /page$/.test(key) ? Number(text) : text]);
  return [
    ...departures(Object.fromEntries(typed), operation.query, `${route} query`, true),
    ...(operation.body ? departures(body ?? {}, operation.body, `${route} body`, true) : []),
  ];
}

/** Any route may fail in ways that the description leaves out, so only successes are checked. */
export function checkReply(route, status, body) {
  if (status >= 400) return [];
  const { replies } = spec.operations[route];
  if (!(status in replies)) return [`${route} never answers ${status}`];
  return replies[status] ? departures(body, replies[status], `${route} reply`, false) : [];
}

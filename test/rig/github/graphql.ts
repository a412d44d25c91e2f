import { readFileSync } from "node:fs";
import { buildClientSchema, defaultFieldResolver, execute, parse, validate, visit } from "graphql";
import { refuse, rootFor } from "./nodes.ts";

let schema;
const checked = new Map();

function check(query) {
  if (!schema) {
    const file = new URL("schema.json", import.meta.resolve("@octokit/graphql-schema"));
    const json = JSON.parse(readFileSync(file, "utf8"));
    schema = buildClientSchema(json.data ?? json, { assumeValid: true });
  }
  if (!checked.has(query)) {
    const document = parse(query, { noLocation: true });
    checked.set(query, { document, invalid: validate(schema, document) });
  }
  return checked.get(query);
}

const NEWER_FIELDS = ["blockedBy", "issueDependenciesSummary", "subIssuesSummary"];

function unknownToOldServer(document) {
  const errors = [];
  visit(document, {
    Field({ name: { value } }) {
      const extensions = { code: "undefinedField", typeName: "Issue", fieldName: value };
      if (NEWER_FIELDS.includes(value)) {
        errors.push({ message: `Field '${value}' doesn't exist on type 'Issue'`, extensions });
      }
    },
  });
  return errors;
}

/** Runs a query through GitHub's published schema. Asking for what the rig does not model is a problem, not a null. */
export function answerQuery(world, account, { query, variables }) {
  const { document, invalid } = check(query);
  const lacking = world.oldEnterprise ? unknownToOldServer(document) : [];
  if (lacking.length > 0) return { errors: lacking };
  const fieldResolver = (source, args, context, info) => {
    if (!(info.fieldName in source)) throw new Error(`the rig has no ${info.parentType}.${info.fieldName}`);
    if (world.brokenFields.includes(info.fieldName)) refuse("INTERNAL", "Something went wrong");
    return defaultFieldResolver(source, args, context, info);
  };
  const { data, errors } = invalid.length
    ? { errors: invalid }
    : execute({ schema, document, variableValues: variables, rootValue: rootFor(world, account), fieldResolver });
  const typeOf = (error) => error.originalError?.type;
  for (const error of errors ?? []) if (!typeOf(error)) world.problems.push(`GraphQL: ${error.message}`);
  return { data, errors: errors?.map((error) => ({ type: typeOf(error), path: error.path, message: error.message })) };
}

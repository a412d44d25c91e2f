/** The demo's project, its issues, and the script that stands in for a coding agent. */

export const FILES = {
  "README.md": "# words\n\nSmall helpers for text. Test with `bun test`.\n",
  "count.js": "export const count = (text) => text.split(/\\s+/).filter(Boolean).length;\n",
  "count.test.js": testOf("count", '"one two  three"', "3"),
};

export const ISSUES = [
  { title: "Add slug()", body: '## Acceptance criteria\n\n- [ ] `slug("Hello, World")` gives `hello-world`' },
  { title: "Add median()", body: "## Acceptance criteria\n\n- [ ] `median([10, 9, 100])` gives `10`" },
  { title: "Add plural()", body: '## Acceptance criteria\n\n- [ ] `plural("mouse")` gives `mice`' },
];

function testOf(name: string, argument: string, expected: string): string {
  return `import { expect, test } from "bun:test";
import { ${name} } from "./${name}.js";

test("${name}", () => expect(${name}(${argument})).toEqual(${expected}));
`;
}

function step(when: string, name: string, source: string, test: string, message: string): string {
  return `${when})
cat > ${name}.js <<'END'
export const ${name} = ${source};
END
cat > ${name}.test.js <<'END'
${test}END
git add . && git commit -qm '${message}' ;;`;
}

const MEDIAN_TEST = testOf("median", "[10, 9, 100]", "10");
const PLURAL_TEST = testOf("plural", '"mouse"', '"mice"');

/** By issue and attempt: the first is right at once, the second sorts numbers as text at first, the third never learns. */
export const AGENT = `#!/bin/sh
case "$AFK_TICKET.$AFK_ATTEMPT" in
${step("1.1", "slug", '(text) => text.toLowerCase().match(/\\w+/g).join("-")', testOf("slug", '"Hello, World"', '"hello-world"'), "Add slug()")}
${step("2.1", "median", "(list) => list.toSorted()[list.length >> 1]", MEDIAN_TEST, "Add median()")}
${step("2.2", "median", "(list) => list.toSorted((a, b) => a - b)[list.length >> 1]", MEDIAN_TEST, "Sort by value")}
${step("3.1", "plural", '(word) => word + "s"', PLURAL_TEST, "Add plural()")}
${step("3.2", "plural", '(word) => word.replace(/e$/, "es")', PLURAL_TEST, "Handle a final e")}
esac
`;

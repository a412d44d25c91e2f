/**
 * A measure yields lines: `{what, value, unit, against, limit, maxRatio}`. `against` is a reference from one of the three
 * functions below. The target, if there is one, is a `limit` on the value or a `maxRatio` to the reference.
 */
export const HEADER =
  "| measure | what | afk | reference | ratio | target | result |\n| --- | --- | --: | --- | --: | --- | --- |";

export const ran = (name, value) => ({ name, value, how: "run" });
export const counted = (name, value) => ({ name, value, how: "counted from source" });
export const calculated = (name, value) => ({ name, value, how: "calculated" });

export function thousands(number) {
  return number.toLocaleString("en-US");
}

function amount(value, unit) {
  if (unit === "ms" && value >= 1000) return `${(value / 1000).toFixed(2)} s`;
  return `${unit ? value.toFixed(value < 100 ? 1 : 0) : value} ${unit}`.trim();
}

export function tableRow(measure, { what, value, unit = "ms", against, limit, maxRatio }) {
  if (!Number.isFinite(value)) throw new Error(`${what} gave ${value}`);
  const most = maxRatio ? maxRatio * against.value : limit;
  const cells = [
    `\`${measure}\``,
    what,
    amount(value, unit),
    against && `${against.name}: ${amount(against.value, unit)} (${against.how})`,
    against && (value / against.value).toFixed(2),
    most !== undefined && `≤ ${maxRatio ? `${maxRatio} ×` : amount(limit, unit)}`,
    most !== undefined && (value <= most ? "met" : "**missed**"),
  ];
  return `| ${cells.map((cell) => cell || "").join(" | ")} |`;
}

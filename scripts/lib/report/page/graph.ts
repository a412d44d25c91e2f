/** Which issue waited for which: one small drawing for each group that hangs together, blockers on the left. */
import type { IssueReport } from "../issues.ts";
import { issueName, resultWords } from "../phrases.ts";
import type { Report } from "../report.ts";
import { anchorOf, folded, html, type Markup, toneOf } from "./markup.ts";

/** A blocker that had no run in this report has no `issue`. */
type Node = { label: string; issue?: IssueReport; blockers: Node[]; linked: Node[]; column: number; row: number };

const [HEIGHT, GAP_X, GAP_Y, LETTER] = [26, 30, 10, 8];
const GROUPS_SHOWN = 4;

function nodesOf(report: Report): Node[] {
  const nodes = new Map<string, Node>();
  const nodeOf = (repo: string, issue: number | string): Node => {
    const key = anchorOf({ repo, issue });
    const label = typeof issue === "string" ? issue : issueName(report, { repo, issue });
    if (!nodes.has(key)) nodes.set(key, { label, blockers: [], linked: [], column: 0, row: 0 });
    return nodes.get(key) as Node;
  };
  for (const issue of report.issues) {
    const node = Object.assign(nodeOf(issue.repo, issue.issue), { issue });
    node.blockers = issue.blockers.map((ref) => nodeOf(issue.repo, ref));
    for (const blocker of node.blockers) {
      node.linked.push(blocker);
      blocker.linked.push(node);
    }
  }
  return [...nodes.values()].filter(({ linked }) => linked.length > 0);
}

function groupsOf(nodes: Node[]): Node[][] {
  const left = new Set(nodes);
  const groups: Node[][] = [];
  for (const first of left) {
    const group = new Set([first]);
    for (const node of group) for (const other of node.linked) group.add(other);
    for (const node of group) left.delete(node);
    groups.push([...group]);
  }
  return groups;
}

/** Each node goes right of its blockers, and level with them where there is room. A cycle is cut where it is met. */
function arrange(group: Node[]): void {
  const placed = new Set<Node>();
  const filled: number[] = [];
  const place = (node: Node): void => {
    if (placed.has(node)) return;
    placed.add(node);
    node.blockers.forEach(place);
    node.column = node.blockers.reduce((column, blocker) => Math.max(column, blocker.column + 1), 0);
    node.row = Math.max(filled[node.column] ?? 0, node.blockers[0]?.row ?? 0);
    filled[node.column] = node.row + 1;
  };
  group.forEach(place);
}

function drawing(group: Node[]): Markup {
  arrange(group);
  const most = (value: (node: Node) => number): number => group.reduce((top, node) => Math.max(top, value(node)), 0);
  const width = most(({ label }) => label.length) * LETTER + 20;
  const x = ({ column }: Node): number => 1 + column * (width + GAP_X);
  const y = ({ row }: Node): number => 1 + row * (HEIGHT + GAP_Y);
  const edge = (from: Node, to: Node): Markup => {
    const [x1, y1, x2, y2] = [x(from) + width, y(from) + HEIGHT / 2, x(to) - 1, y(to) + HEIGHT / 2];
    // An edge that skips a column dips below the nodes in between.
    const dip = to.column - from.column > 1 ? HEIGHT : 0;
    return html`<path d="M${x1} ${y1}C${x1 + GAP_X / 2} ${y1 + dip} ${x2 - GAP_X * 0.7} ${y2 + dip} ${x2 - 5} ${y2}h5m-4 -3l4 3l-4 3"/>`;
  };
  const box = (node: Node): Markup => {
    const { issue, label } = node;
    const shape = html`<title>${issue ? `${issue.title}: ${resultWords(issue.result)}` : "not in this report"}</title>
      <rect x="${x(node)}" y="${y(node)}" width="${width}" height="${HEIGHT}" rx="6"/>
      <text x="${x(node) + width / 2}" y="${y(node) + 17}">${label}</text>`;
    return issue
      ? html`<a class="${toneOf(issue.result)}" href="#${anchorOf(issue)}">${shape}</a>`
      : html`<g class="outside">${shape}</g>`;
  };
  const [across, down] = [most(x) + width + 1, most(y) + HEIGHT + GAP_Y];
  // It shrinks a little to fit, and scrolls beyond that.
  return html`<figure><svg viewBox="0 0 ${across} ${down}" width="${across}" style="min-width:${across * 0.75}px">
    ${group.flatMap((node) => node.blockers.map((blocker) => edge(blocker, node)))}${group.map(box)}
  </svg></figure>`;
}

export function dependencyGraph(report: Report): Markup {
  const groups = groupsOf(nodesOf(report));
  if (groups.length === 0) return html`<p class="quiet">No issue here had a blocker.</p>`;
  return folded(groups.sort((a, b) => b.length - a.length).map(drawing), GROUPS_SHOWN);
}

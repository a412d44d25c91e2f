/** The night from left to right: a bar for each run, and a band for each hold. */
import { nameOf } from "../../rules/run.ts";
import { DAY, formatDuration, HOUR, MINUTE, SECOND } from "../../rules/time.ts";
import type { IssueReport } from "../issues.ts";
import { holdWords, issueName } from "../phrases.ts";
import type { Report } from "../report.ts";
import type { RunReport } from "../runs.ts";
import { localTime } from "../words.ts";
import { anchorOf, html, type Markup, percent, toneOf } from "./markup.ts";

type Bar = { run: RunReport; start: number; end: number; issue?: IssueReport };
type Lane = { name: string; bars: Bar[] };

/** With more lanes than this, runs share them, as they shared the slots. */
const MOST_LANES = 16;
const MOST_MARKS = 5;
const STEPS = [SECOND, 5 * SECOND, 15 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR / 2, HOUR, 2 * HOUR, 6 * HOUR];

function packed(bars: Bar[]): Lane[] {
  return [...Map.groupBy(bars, ({ run }) => run.repo)].flatMap(([repo, own]) => {
    const lanes: Lane[] = [];
    for (const bar of own.sort((a, b) => a.start - b.start)) {
      const free = lanes.find((lane) => (lane.bars.at(-1) as Bar).end <= bar.start);
      if (free) free.bars.push(bar);
      else lanes.push({ name: lanes.length === 0 ? repo : "", bars: [bar] });
    }
    return lanes;
  });
}

function lanesOf(report: Report): Lane[] {
  const barOf = (run: RunReport, issue?: IssueReport): Bar => {
    const start = Date.parse(run.started_at);
    return { run, start, end: start + run.duration_ms, issue };
  };
  const others = Map.groupBy(report.other_runs, ({ kind }) => kind);
  const lanes = [
    ...report.issues.map((issue) => ({
      name: issueName(report, issue),
      bars: issue.runs.map((run) => barOf(run, issue)),
    })),
    ...[...others].map(([name, runs]) => ({ name, bars: runs.map((run) => barOf(run)) })),
  ];
  return lanes.length > MOST_LANES ? packed(lanes.flatMap(({ bars }) => bars)) : lanes;
}

/** Round times in the host's zone. */
function marksOf(from: number, to: number): { time: number; label: string }[] {
  const least = (to - from) / MOST_MARKS;
  const step = STEPS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  const shift = new Date(from).getTimezoneOffset() * MINUTE;
  const marks = [];
  for (let time = Math.ceil((from - shift) / step) * step + shift; time <= to; time += step) {
    const [date = "", clock = ""] = localTime(time).split(" ");
    const seconds = step < MINUTE ? new Date(time).toISOString().slice(16, 19) : "";
    marks.push({ time, label: step >= DAY ? date.slice(5) : clock + seconds });
  }
  return marks;
}

export function timeline(report: Report): Markup {
  const [from, to] = [Date.parse(report.from as string), Date.parse(report.to as string)];
  const left = (time: number): string => percent(Math.max(time - from, 0), to - from);
  const place = (start: number, end: number): string =>
    `left:${left(start)};width:${percent(Math.min(end, to) - Math.max(start, from), to - from)}`;
  const bar = ({ run, start, end, issue }: Bar): Markup => {
    const isDecisive = issue && run === issue.runs.findLast(({ kind }) => kind === "issue");
    const hint = `${nameOf(run)} ${run.outcome}, ${formatDuration(run.duration_ms)}: ${run.title}`;
    return html`<a class="bar ${toneOf(isDecisive ? issue.result : run.outcome)} ${run.kind !== "issue" && "aside"}"
      href="#${issue ? anchorOf(issue) : "other"}" style="${place(start, end)}" title="${hint}"></a>`;
  };
  const holds = report.holds.filter(({ at, until }) => Date.parse(at) < to && Date.parse(until) > from);
  const marks = marksOf(from, to);
  return html`<div class="timeline">
    <div class="backdrop">
      ${holds.map((hold) => html`<i class="hold" style="${place(Date.parse(hold.at), Date.parse(hold.until))}" title="${holdWords(hold)}"></i>`)}
      ${marks.map(({ time, label }) => html`<i class="mark" style="left:${left(time)}"><span>${label}</span></i>`)}
    </div>
    ${lanesOf(report).map(({ name, bars }) => html`<div class="lane"><span>${name}</span><div>${bars.map(bar)}</div></div>`)}
  </div>
  <p class="legend">
    <span class="good">green</span><span class="doubt">draft, unproven or asking</span><span class="bad">failed</span>
    <span class="calm">running, deferred or stopped</span>${holds.length > 0 && html`<span class="held">held</span>`}
    <em>Thin bars are fixes and other follow-up.</em>
  </p>`;
}

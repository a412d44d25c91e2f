/** The report as one page that loads nothing and runs no script. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { formatDuration } from "../../rules/time.ts";
import { oneLine } from "../../text/safe.ts";
import type { IssueReport, Result } from "../issues.ts";
import * as say from "../phrases.ts";
import type { RepoReport, Report } from "../report.ts";
import { CI_WORDS, counted, listed, tokens } from "../words.ts";
import { dependencyGraph } from "./graph.ts";
import { anchorOf, folded, html, Markup, percent, toneOf } from "./markup.ts";
import { timeline } from "./timeline.ts";

/** Of a long list, so that a large night still fits a few screens. */
const SHOWN = 10;
const TROUBLES_SHOWN = 3;

function section(heading: string, body: Markup | Markup[], id?: string): Markup | null {
  if (Array.isArray(body) && body.length === 0) return null;
  return html`<section ${id && html`id="${id}"`}><h2>${heading}</h2>${body}</section>`;
}

function lines(texts: string[]): Markup[] {
  const items = texts.map((text) => html`<p class="line">${oneLine(text, 2000)}</p>`);
  return items.length > 0 ? [folded(items, SHOWN)] : [];
}

function pullLink({ pr, pr_url }: Pick<IssueReport, "pr" | "pr_url">): Markup {
  const url = say.linkOf(pr_url);
  return url ? html`<a href="${url}">PR ${pr}</a>` : html`${pr && `PR ${pr}`}`;
}

function badge(result: Result): Markup {
  return html`<span class="badge ${toneOf(result)}">${say.resultWords(result)}</span>`;
}

function named(report: Report, issue: IssueReport): Markup {
  return html`<span class="name"><b>${say.issueName(report, issue)}</b> ${oneLine(issue.title)}</span>`;
}

function tiles({ totals }: Report): Markup {
  const tile = (tone: string, figure: string | number, words: string): Markup =>
    html`<div class="tile ${tone}"><b>${figure}</b>${words}</div>`;
  const results = (Object.entries(totals.results) as [Result, number][]).filter(([, count]) => count > 0);
  const wordsOf = (result: Result): string =>
    result === "green" ? `green, ${totals.first_attempt} on the first attempt` : say.resultWords(result);
  const unpriced = totals.unpriced_runs && `${totals.unpriced_runs} of unknown cost`;
  return html`<div class="tiles">${results.map(([result, count]) => tile(toneOf(result), count, wordsOf(result)))}
    ${tile("", say.costWords(totals) || "?", listed([`for ${counted(totals.runs, "run")}`, unpriced]))}</div>`;
}

function costs(report: Report): Markup {
  const priced = report.issues.filter(({ cost_usd }) => cost_usd).sort((a, b) => (b.cost_usd ?? 0) - (a.cost_usd ?? 0));
  if (priced.length === 0) return html`<p class="quiet">No agent reported a cost.</p>`;
  const bars = priced.map(
    (issue) => html`<a class="cost" href="#${anchorOf(issue)}">${named(report, issue)}
      <span><i class="${toneOf(issue.result)}" style="width:${percent(issue.cost_usd ?? 0, priced[0]?.cost_usd ?? 0)}"></i></span>
      <span>${say.costWords(issue)}</span></a>`,
  );
  return folded(bars, SHOWN);
}

function troubles(report: Report): Markup[] {
  const card = (issue: IssueReport): Markup => html`<article class="${toneOf(issue.result)}">
    <p>${named(report, issue)} ${badge(issue.result)}</p><p>${oneLine(issue.evidence ?? "", 2000)}</p>
    ${issue.excerpt.length > 0 && html`<pre>${issue.excerpt.join("\n")}</pre>`}
    <p class="quiet">Next: ${issue.next.map((command, at) => html`${at > 0 && " or "}<code>${command}</code>`)}</p>
  </article>`;
  return say
    .byCause(report)
    .map(
      ({ cause, advice, issues }) =>
        html`<h3>${cause} <small>${advice}</small></h3>${folded(issues.map(card), TROUBLES_SHOWN)}`,
    );
}

function merging(report: Report, repo: RepoReport): Markup | null {
  const steps = repo.merge_order.map(
    (pull, at) => html`<p class="line">${at + 1}. <b>#${pull.issue}</b> ${oneLine(pull.title)}
      <span class="quiet">${pullLink(pull)}, ${listed([pull.draft && "draft", CI_WORDS[pull.ci]])}</span></p>`,
  );
  const body = [...lines(say.integrationWords(repo)), ...(steps.length > 0 ? [folded(steps, SHOWN)] : [])];
  return section(listed(["Merge order", report.repos.length > 1 && repo.repo], ": "), body);
}

function entry(report: Report, issue: IssueReport): Markup {
  const facts = [
    say.pullWords(issue),
    counted(issue.attempts, "attempt"),
    say.followUps(issue),
    listed(issue.models),
    issue.peak_context && `${tokens(issue.peak_context)} context`,
    say.costWords(issue),
    listed([formatDuration(issue.duration_ms), say.phaseWords(issue)], ": "),
  ];
  const journal = html`<details><summary>Decision journal</summary>${lines(issue.journal)}</details>`;
  return html`<div class="entry" id="${anchorOf(issue)}"><p>${named(report, issue)} ${badge(issue.result)}</p>
    <div class="quiet">${pullLink(issue)}${issue.pr && " · "}${listed(facts, " · ")}${issue.journal.length > 0 && journal}</div></div>`;
}

function night(report: Report): Markup {
  const entries = report.issues.map((issue) => entry(report, issue));
  return html`${section("Timeline", timeline(report))}
    <div class="pair">${section("Cost per issue", costs(report))}${section("Dependencies", dependencyGraph(report))}</div>
    ${section("Not green, by likely cause", troubles(report))}
    ${report.repos.map((repo) => merging(report, repo))}
    ${section("Holds", lines(report.holds.map(say.holdWords)))}
    ${section("Other runs", lines(report.other_runs.map(say.otherRunWords)), "other")}
    ${section("Issues", entries)}`;
}

export function asPage(report: Report): string {
  const style = new Markup(readFileSync(join(import.meta.dir, "style.css"), "utf8"));
  const alerts = lines(report.alerts.map(({ message }) => message));
  const subtitle = report.from ? listed([say.spanWords(report), say.phaseWords(report.totals)], " · ") : say.NO_RUNS;
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${say.heading(report)}</title>
<style>${style}</style>
<main>
  <h1>${say.heading(report)}</h1>
  <p class="quiet">${subtitle}</p>
  ${alerts.length > 0 && html`<article class="bad"><b>Wrong now</b>${alerts}</article>`}
  ${report.from && [tiles(report), night(report)]}
</main>
</html>
`.source;
}

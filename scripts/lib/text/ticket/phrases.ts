/** The English in which issues are related to each other. All of it is matched against `wordsOf` a line. */

/** `lifted`: said not to block. `other`: related, or waiting for this issue. */
export type Role = "blocker" | "parent" | "lifted" | "other";

/** A `loose` label also heads lists of libraries and tools, so an entry with no number may be no issue at all. */
export type Label = { role: Role; loose: boolean };

const BLOCKED =
  "blocked[ _-]?(?:by|on|until|pending)|depend(?:s|ent|ing)?[ _-]?(?:up)?on|wait(?:s|ing)? (?:on|for)|gated (?:by|on)";
const NEEDS =
  "requires?|needs?|(?:relies|contingent|conditional|dependency) on|(?:builds?|stack(?:s|ed)) (?:on top of|on|upon)";
const PREREQUISITE =
  "(?:(?:hard|issue|task|ticket|upstream) )?(?:pre-?req(?:uisite)?s?|preconditions?|dependenc(?:y|ies)|deps|predecessors?)";
const PARENT =
  "parent(?: (?:issue|spec|epic|prd|ticket))?|epic|part of(?: (?:epic|spec|prd))?|(?:sub-?(?:issue|task)|child) of";
const OTHER =
  "(?:un)?block(?:s|ing)|enables|required (?:by|for)|needed (?:by|for)|depended on by|dependents|downstream|(?:prerequisite|blocker|dependency) (?:for|of)|relate[sd](?: (?:to|issues?|work))?|see(?: also)?|cf\\.?|refs?|references?|context|follow-?ups?(?: to| in)?|followed by|supersedes|duplicates?|similar to|parallel (?:with|to)|alongside|independent of|before|optional(?:ly)?|nice to have|non-?blocking|soft(?: (?:dependenc(?:y|ies)|deps?|blockers?))?|notes?|out of scope";
const LANDS =
  "(?:lands?|merges?|ships?|closes?|(?:is|are|has been|have been|gets?|be) (?:merged|done|closed|complete|completed|finished|resolved|fixed|implemented|landed|shipped|in)|go(?:es)? in|ha(?:s|ve) (?:landed|merged|shipped))\\b";
/** What may stand between a phrase and its reference. */
const TO_REF =
  "(?:[ :(—–→-]|\\b(?:the|both|all|of|on|in|from|open|issues?|prs?|tickets?|work|changes?|completion|merge)\\b){0,12}$";

/** What a reference delivers, as in "the table added in #12". A place where something is only written down is not that. */
const ITS_WORK =
  " (?:the|an?) (?:(?!(?:same|like|as|spec|prd|epic|described|discussed|mentioned|reported|outlined|proposed|shown) )[^ ,.;:#]{1,30} ){1,5}(?:from|in|by|that) (?:issue )?$";
const FINISH = "do|finish|complete|merge|land|implement|resolve";

const LABELS: [RegExp, Label][] = [
  [`${BLOCKED}|(?:hard |known |open )?blockers?|blocking (?:issues?|dependenc(?:y|ies))`, "blocker", false] as const,
  [`${PREREQUISITE}|${NEEDS}|depends|blocked|must (?:land|merge|be done) first`, "blocker", true] as const,
  [PARENT, "parent", true] as const,
  [`${OTHER}|verify|timeout|model|effort`, "other", true] as const,
].map(([words, role, loose]) => [
  new RegExp(`^(?:${words})(?: (?:issues?|tickets?|prs?))?(?: ?\\([^)#]*\\)| ?(?:[/&]|and) ?[a-z -]+)?$`, "i"),
  { role, loose },
]);

const before = (words: string): RegExp => new RegExp(`\\b(?:${words})${TO_REF}`, "i");
const BLOCKER_BEFORE = before(
  `${BLOCKED}|${NEEDS}|^depends|(?:^|hold )pending|first,? (?:${FINISH})|(?:${PREREQUISITE}|blockers?)(?: ?:| is| are)`,
);
const WORK_BEFORE = new RegExp(`\\b(?:${BLOCKED}|${NEEDS})${ITS_WORK}`, "i");
const PARENT_BEFORE = new RegExp(`(?:^|[.;|·(,—–] ?|\\b(?:this|it)(?: \\w+)? is (?:an? )?)(?:${PARENT})${TO_REF}`, "i");
const OTHER_BEFORE = before(OTHER);
const TIME_BEFORE = before("after|once|until|till|when|assum(?:es?|ing)(?: that)?");
const START_AFTER = before(
  "(?:^|order: |(?:do|done|start|started|begin|land|merge|pick|picked|implement|be (?:implemented|tackled|merged)|^run|^sequence|comes?|goes|only)(?: this| it)?(?: up)? )after|(?:not|[a-z]{2,6}n['’]t|cannot) (?:be )?(?:start|begin|land|merge|do|work|proceed|implement)[a-z ]{0,20} (?:until|before|without)|hold (?:off )?until",
);
const NEGATED =
  /(?:\b(?:not|nothing|no longer|never|nor|no need to|without|no(?: hard)?)|n['’]t) (?:(?:be|being|strictly|actually|really|directly|hard|need to|have to)[ -])*(?:wait )?$/i;
const WEAKENED = /\b(?:was|were|previously|formerly|originally|used to(?: be)?|soft(?:ly)?|optionally|loosely)[ -]$/i;
const LANDS_AFTER = new RegExp(`^ ${LANDS}`, "i");
const BLOCKER_AFTER = new RegExp(
  `^ (?:(?:must|has to|have to|needs? to|should) ${LANDS}(?: first| before (?:this|we|work|start))|(?:blocks?|(?:is|are) blocking) this|(?:is|are) (?:required|needed) first|(?:is|are) (?:an? )?(?:hard )?(?:blocker|prerequisite)s?(?! (?:for|of) (?!this)))`,
  "i",
);
const FINISH_BEFORE = new RegExp(`(?:^|[.;,:] |please |must |to )(?:${FINISH})${TO_REF}|^$`, "i");
const FIRST_AFTER = /^ (?:first(?:[.,;!)]|$)|before (?:this|starting|you|we)\b)/i;
const OTHER_AFTER =
  /^ (?:depends? on|requires?|needs?(?! to)|(?:is|are) (?:blocked|waiting|related|optional))\b|^ ?[(—–:,-]+ ?(?:optional|soft|related|nice to have|blocks)(?: dependency| only)?(?:[),.;]|$)/i;
const LIFTED_AFTER =
  /^[ (—–:,-]*(?:(?:is|are|does|do) ?)?(?:no longer|not|n['’]t|non)[ -](?:an? )?(?:hard |strict )?(?:block|required|needed|depend|prereq)/i;

export const NONE =
  /^[([]?(?:none|nothing|nobody|no one|nil|null|0$|(?:this|it)(?: \w+)? (?:has no|is not blocked)|n\/?a|not? (?:applicable|blocked|response|longer)|no(?= ?[.,!—–-]|$)|no (?:\w+ ){0,2}(?:blockers?|dependenc|prereq|issues?|tickets?)|there (?:are|is) no|unblocked|independent|standalone|(?:this |it )?(?:can|ready to) (?:start|begin|be started)|[-—–/∅]*\.?$|\]$)/i;
export const EXCEPT = /\b(?:except(?: for)?|other than|apart from|besides|beyond|but) $/i;
/** Words that point at a ticket rather than at a library or a fact. */
export const TICKET =
  /\b(?:[Ii]ssue|[Tt]icket|PR|pull request|[Ss]tory|[Ss]lice|(?:[Tt]ask|[Pp]hase) \d+|TBD|TBC)\b|\b(?!UTF|SHA|ISO|RFC|AES|CVE|ADR)[A-Z]{2,10}-\d|\[[A-Z]\w*[.-]?\d|#\w/;
export const BLOCKED_LINE = new RegExp(`^(this (?:\\w+ )?(?:is )?)?(?:currently |still )?(${BLOCKED}) (.+)`, "i");
/** No line without one of these can begin a declaration. */
export const MAY_DECLARE =
  /#|\/(?:issues|pull)\/|gh-|(?:issue|ticket|pr|request)s? (?:\d|n[ou])|block|depend|wait|gated|:|^.{0,60}$/i;

/** Words that make a reference beside them worth a second look, where no phrase above has matched. */
export const HINT =
  /\b(?:bloc?k(?:ed|er)|depend|pre-?req|wait|must (?:land|be merged)|(?:must|should|has to) \w+ (?:\w+ )?first)/i;
const THESE = "(?:the following|these)(?: \\w+){0,2}";
const INTRODUCTION = new RegExp(
  `\\b(?:(?:${BLOCKED}|${NEEDS})(?: completion of)?(?: ${THESE})?|${THESE} (?:must|needs? to|ha(?:s|ve) to|should) ${LANDS}[a-z ]{0,30}):$`,
  "i",
);

/** The label that a sentence such as "This depends on the following:" amounts to. */
export function labelOfIntroduction(words: string): Label | null {
  const end = words.slice(-120);
  const cue = words.endsWith(":") && !words.includes("#") && INTRODUCTION.exec(end);
  if (!cue || NEGATED.test(end.slice(0, cue.index))) return null;
  return { role: "blocker", loose: !/^block/i.test(cue[0]) };
}

export function labelOf(words: string): Label | null {
  return (words.length < 80 && LABELS.find(([pattern]) => pattern.test(words))?.[1]) || null;
}

/** What the words around a run of references make of it; null if they say nothing. */
export function roleBetween(lead: string, tail: string): Role | null {
  if (LIFTED_AFTER.test(tail)) return "lifted";
  const cue =
    BLOCKER_BEFORE.exec(lead) ?? WORK_BEFORE.exec(lead) ?? (LANDS_AFTER.test(tail) ? TIME_BEFORE.exec(lead) : null);
  if (cue) {
    const qualifier = lead.slice(0, cue.index);
    if (NEGATED.test(qualifier)) return "lifted";
    return WEAKENED.test(qualifier) || OTHER_AFTER.test(tail.replace(/^ \w.*/, "")) ? "other" : "blocker";
  }
  // "After #3 the page broke" tells a story; "After #3." gives an order.
  const start = START_AFTER.exec(lead);
  if (start && !(/^after/i.test(start[0]) && /^,? \w/.test(tail))) return "blocker";
  if (PARENT_BEFORE.test(lead)) return "parent";
  if (BLOCKER_AFTER.test(tail) || (FIRST_AFTER.test(tail) && FINISH_BEFORE.test(lead))) return "blocker";
  return OTHER_BEFORE.test(lead) || OTHER_AFTER.test(tail) ? "other" : null;
}

/** What `llmcache summaries on --dry-run --json` prints. */
export interface Offer {
  folder: string;
  /** Null until there is a key. */
  provider: string | null;
  endpoint: string;
  model: string;
  cap: number;
  repositories: string[];
  left_out: string[];
  files: number;
  calls: number;
  dollars: number;
  is_priced: boolean;
}

/** Says what would be sent where, and at what cost. */
export function describe(offer: Offer): string {
  const covered = [offer.folder, ...offer.repositories].join(", ");
  const lines = [
    `Covered: ${covered}, with submodules and worktrees; no repository cloned there later.`,
    offer.left_out.length > 0 && `Other repositories, left out: ${offer.left_out.join(", ")}`,
    "Sent: source files, with credentials masked; never ignored or secret-like files, and no paths.",
    `To: ${offer.endpoint}, model ${offer.model}`,
    `Cap: ${money(offer.cap)} a day, for all workspaces together`,
    `Estimate: about ${money(offer.dollars)} (files with no summary: ${offer.files}; calls: ${offer.calls})`,
    !offer.is_priced && "This model has no known price, so it counts as the most expensive Claude.",
    !offer.provider && "You will be asked for an API key next.",
  ];
  return lines.filter(Boolean).join("\n");
}

function money(dollars: number): string {
  return `$${dollars.toFixed(dollars > 0 && dollars < 0.1 ? 4 : 2)}`;
}

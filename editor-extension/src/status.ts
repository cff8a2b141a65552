import { basename } from "node:path";
import * as vscode from "vscode";
import type { Status } from "./protocol";

export class StatusItem {
  trouble = "";
  private status?: Status;
  private readonly item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);

  constructor(private readonly log: vscode.LogOutputChannel) {
    this.item.name = "llmcache";
    this.item.command = "llmcache.showMenu";
    this.showStarting();
    this.item.show();
  }

  hasSummaries({ uri }: vscode.WorkspaceFolder): boolean {
    const folder = this.status?.folders.find((each) => vscode.Uri.parse(each.uri).fsPath === uri.fsPath);
    return folder?.summaries ?? false;
  }

  show(status: Status): void {
    this.status = status;
    const { folders, spentToday } = status;
    const trouble = folders.find((folder) => folder.trouble)?.trouble;
    const indexing = folders.flatMap((folder) => (folder.indexing ? [folder.indexing] : []));
    const spent = spentToday > 0 && spentToday < 0.01 ? "<$0.01" : `$${spentToday.toFixed(2)}`;
    const lines = folders.map((folder) => {
      const name = basename(vscode.Uri.parse(folder.uri).path);
      const files = `${folder.files.toLocaleString()} ${folder.files === 1 ? "file" : "files"}`;
      return `${name}: ${files} indexed, summaries ${folder.summaries ? "on" : "off"}`;
    });
    const tooltip = [...lines, `Spent today: ${spent}`].join("\n");
    if (trouble) {
      this.showTrouble(trouble);
    } else if (indexing.length > 0) {
      const [done, total] = indexing.reduce((sum, each) => [sum[0] + each[0], sum[1] + each[1]]);
      this.set(`$(sync~spin) llmcache: indexing ${Math.floor((100 * done) / (total || 1))}%`, tooltip);
    } else {
      const on = folders.some((folder) => folder.summaries);
      this.set(`$(check) llmcache: summaries ${on ? `on, ${spent} today` : "off"}`, tooltip);
    }
  }

  /** Clears any trouble that the daemon itself does not report, once a request has been answered. */
  recover(): void {
    if (this.trouble && this.status) this.show(this.status);
  }

  showStarting(): void {
    this.set("$(sync~spin) llmcache", "Starting");
  }

  showTrouble(trouble: string): void {
    if (trouble !== this.trouble) this.log.warn(trouble);
    this.set("$(warning) llmcache", trouble, trouble);
  }

  dispose(): void {
    this.item.dispose();
  }

  private set(text: string, tooltip: string, trouble = ""): void {
    this.trouble = trouble;
    this.item.text = text;
    this.item.tooltip = tooltip;
    this.item.backgroundColor = trouble
      ? new vscode.ThemeColor("statusBarItem.warningBackground")
      : undefined;
  }
}

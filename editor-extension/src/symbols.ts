import { extname } from "node:path";
import * as vscode from "vscode";
import {
  type DocumentSymbol,
  DocumentSymbolRequest,
  type LanguageClient,
  WorkspaceSymbolRequest,
} from "vscode-languageclient/node";

/**
 * Provides outlines and workspace symbols for the languages that no other extension outlines.
 * VS Code lists every provider's symbols and cannot be asked who provides, so this asks for the outline.
 */
export class Symbols {
  private readonly ours = new Map<string, { provider: vscode.Disposable; extensions: Set<string> }>();
  private readonly theirs = new Set<string>();
  private readonly subscriptions: vscode.Disposable[] = [];
  private disposed = false;
  private queue = Promise.resolve();

  constructor(
    private readonly client: LanguageClient,
    private readonly languages: string[],
    private readonly onChange: () => void,
  ) {}

  start(): void {
    const considerVisible = () => {
      // In turn, or one look could take the symbols that another has just registered for a stranger's.
      for (const { document } of vscode.window.visibleTextEditors) {
        this.queue = this.queue.then(() => this.consider(document));
      }
    };
    this.subscriptions.push(vscode.window.onDidChangeVisibleTextEditors(considerVisible));
    this.subscriptions.push(
      vscode.languages.registerWorkspaceSymbolProvider({
        provideWorkspaceSymbols: (query, token) => this.search(query, token),
      }),
    );
    considerVisible();
  }

  unserved(): string[] {
    return [...this.ours.keys()];
  }

  dispose(): void {
    this.disposed = true;
    for (const { provider } of this.ours.values()) provider.dispose();
    for (const subscription of this.subscriptions) subscription.dispose();
  }

  private async consider(document: vscode.TextDocument): Promise<void> {
    const language = document.languageId;
    if (document.uri.scheme !== "file" || !this.languages.includes(language)) return;
    if (!this.ours.has(language) && !this.theirs.has(language)) await this.withdrawIfMoreThan(0, document);
    if (this.theirs.has(language) || this.disposed) return;
    if (!this.ours.has(language)) {
      const provider = vscode.languages.registerDocumentSymbolProvider(
        { scheme: "file", language },
        { provideDocumentSymbols: (document, token) => this.outline(document, token) },
        { label: "llmcache" },
      );
      this.ours.set(language, { provider, extensions: new Set() });
      this.onChange();
    }
    this.ours.get(language)?.extensions.add(extname(document.uri.path));
  }

  private async outline(document: vscode.TextDocument, token: vscode.CancellationToken) {
    const params = this.client.code2ProtocolConverter.asDocumentSymbolParams(document);
    const symbols = isOn() ? await this.client.sendRequest(DocumentSymbolRequest.type, params, token) : [];
    // When a slower extension comes up, every provider is asked again: that is how this learns of it.
    // It is not awaited, because the answer includes this one.
    void this.withdrawIfMoreThan(symbols?.length ?? 0, document);
    return this.client.protocol2CodeConverter.asDocumentSymbols(symbols as DocumentSymbol[], token);
  }

  private async withdrawIfMoreThan(count: number, document: vscode.TextDocument): Promise<void> {
    const { version, languageId, uri } = document;
    const all = await vscode.commands
      .executeCommand<unknown[] | undefined>("vscode.executeDocumentSymbolProvider", uri)
      .then(undefined, () => undefined);
    if (document.version !== version || (all?.length ?? 0) <= count) return;
    this.theirs.add(languageId);
    this.ours.get(languageId)?.provider.dispose();
    if (this.ours.delete(languageId)) this.onChange();
  }

  private async search(query: string, token: vscode.CancellationToken) {
    const extensions = [...this.ours.values()].flatMap((each) => [...each.extensions]);
    if (!isOn() || extensions.length === 0) return [];
    const found = await this.client.sendRequest(WorkspaceSymbolRequest.type, { query }, token);
    const symbols = await this.client.protocol2CodeConverter.asSymbolInformations(found, token);
    return symbols?.filter((symbol) => extensions.includes(extname(symbol.location.uri.path)));
  }
}

function isOn(): boolean {
  return vscode.workspace.getConfiguration("llmcache").get("symbols", true);
}

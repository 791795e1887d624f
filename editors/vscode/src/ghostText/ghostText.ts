import * as vscode from "vscode";
import { ContextKey } from "../contextKey";
import { Place } from "../place";
import type { Server } from "../server";
import { Activity } from "./activity";
import { RenewableProvider } from "./provider";

type Item = vscode.InlineCompletionItem;

const { Automatic, Invoke } = vscode.InlineCompletionTriggerKind;

/** Why VS Code asks: a key, the server's `suggestionReady`, or the user's wish for one or more. */
type Reason = "typed" | "grown" | "invoked" | "alternatives";

/** What has happened at the place where the cursor is. */
interface Visit {
  readonly place: Place;
  shown?: Item;
  invoked?: boolean;
  dismissed?: boolean;
  /** The reason for the request that we have caused, which VS Code cannot pass on. */
  expected?: Reason;
  answered?: Promise<unknown>;
}

/** Suggestions at the cursor: asks for them, lets them grow, and knows whether one is shown. */
export class GhostText {
  readonly activity = new Activity();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;
  private readonly provider = new RenewableProvider(this.provide.bind(this));
  private readonly suggesting = new ContextKey<boolean>("suggesting");
  private readonly listeners: vscode.Disposable;
  private visit?: Visit;

  constructor(private readonly server: Server) {
    const leaveIfMoved = () => {
      if (this.visit && !this.visit.place.hasCursor) this.begin(undefined);
    };
    this.listeners = vscode.Disposable.from(
      server.onSuggestionReady((params) => this.grow(Place.of(params))),
      vscode.workspace.onDidChangeTextDocument(leaveIfMoved),
      vscode.window.onDidChangeTextEditorSelection(leaveIfMoved),
      vscode.window.onDidChangeActiveTextEditor(leaveIfMoved),
    );
  }

  get isShown(): boolean {
    return this.visit?.shown !== undefined;
  }

  /** Asks for a suggestion now, however unsure the model is. */
  async invoke(): Promise<void> {
    const place = Place.ofCursor();
    if (place) await this.refresh(this.visitAt(place), "invoked");
  }

  /** Hides the suggestion. No other comes unasked until the text or the cursor changes. */
  async dismiss(): Promise<void> {
    const place = Place.ofCursor();
    this.begin(place && { place, dismissed: true });
    await vscode.commands.executeCommand("editor.action.inlineSuggest.hide");
  }

  dispose(): void {
    this.listeners.dispose();
    this.provider.dispose();
  }

  private async grow(place: Place): Promise<void> {
    await this.visit?.answered;
    if (!place.hasCursor) return;
    const visit = this.visitAt(place);
    if (!visit.dismissed && !visit.invoked) await this.refresh(visit, "grown");
  }

  private async refresh(visit: Visit, reason: Reason): Promise<void> {
    if (visit.expected !== "invoked") visit.expected = reason;
    await this.provider.refresh();
  }

  private async provide(
    document: vscode.TextDocument,
    position: vscode.Position,
    { triggerKind, selectedCompletionInfo }: vscode.InlineCompletionContext,
    token: vscode.CancellationToken,
  ): Promise<Item[]> {
    const visit = this.visitAt(Place.in(document, position));
    const reason = visit.expected ?? reasonFor(triggerKind, visit);
    visit.expected = undefined;
    const invoked = reason === "invoked" || reason === "alternatives";
    if (visit.dismissed && !invoked) return [];

    const context = { triggerKind: invoked ? Invoke : Automatic, selectedCompletionInfo };
    const ask = () => this.server.suggestions(document, position, context, token);
    // The server gives alternatives from the second request on.
    const asksTwice = reason === "alternatives" && !visit.invoked;
    const request = asksTwice ? ask().then(ask) : ask();
    if (invoked) {
      Object.assign(visit, { invoked, dismissed: false });
      this.publish();
    }
    visit.answered = request;
    const items = await this.activity.watch(request, invoked);
    if (visit !== this.visit || token.isCancellationRequested) return [];

    // Or VS Code would take this one item for all the alternatives.
    if (reason === "invoked" && triggerKind === Invoke) this.provider.renew();
    visit.shown = items[0];
    this.publish();
    return items;
  }

  private visitAt(place: Place): Visit {
    if (this.visit?.place.equals(place)) return this.visit;
    const visit = { place };
    this.begin(visit);
    return visit;
  }

  private begin(visit: Visit | undefined): void {
    this.visit = visit;
    this.publish();
  }

  private publish(): void {
    this.suggesting.set(this.visit !== undefined && !this.visit.dismissed);
    this.changed.fire();
  }
}

/** VS Code's own keys and buttons for cycling ask explicitly while a suggestion is shown. */
function reasonFor(triggerKind: vscode.InlineCompletionTriggerKind, visit: Visit): Reason {
  if (triggerKind === Automatic) return "typed";
  return visit.shown ? "alternatives" : "invoked";
}

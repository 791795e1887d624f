import * as vscode from "vscode";

/** Most answers come sooner, and a sign that blinked at each key would distract. */
const SLOW_MS = 200;
const EMPTY_SIGN_MS = 3000;

export type Sign = "working" | "empty" | undefined;

/** Says whether the latest request is still at work, or was asked for and found nothing. */
export class Activity {
  sign: Sign;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onChange = this.changed.event;
  private latest?: Promise<unknown>;
  private timer?: NodeJS.Timeout;

  async watch<Item>(request: Promise<Item[]>, invoked: boolean): Promise<Item[]> {
    this.latest = request;
    this.show(undefined);
    this.showAfter(invoked ? 0 : SLOW_MS, "working");
    const items = await request;
    if (request !== this.latest) return items;
    this.show(invoked && items.length === 0 ? "empty" : undefined);
    this.showAfter(EMPTY_SIGN_MS, undefined);
    return items;
  }

  private showAfter(milliseconds: number, sign: Sign): void {
    this.timer = setTimeout(() => {
      this.show(sign);
    }, milliseconds);
  }

  private show(sign: Sign): void {
    clearTimeout(this.timer);
    if (sign === this.sign) return;
    this.sign = sign;
    this.changed.fire();
  }
}

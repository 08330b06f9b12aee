import type { Action } from "../input/bindings.ts";
import type { Input } from "../input/keys.ts";
import { type Line, span } from "../text/line.ts";
import { around, selectable } from "../view/panels.ts";

const steps: Partial<Record<Action | "j" | "k", number>> = {
  ...{ up: -1, previous: -1, scrollUp: -1, k: -1, down: 1, next: 1, scrollDown: 1, j: 1 },
  ...{ pageUp: -10, pageDown: 10, home: Number.NEGATIVE_INFINITY, end: Number.POSITIVE_INFINITY },
};

/** A grouped list that updates itself. The selection follows its item, so that a key never acts on another one. */
export class Selection<Item extends { key: string; group: string }> {
  items: readonly Item[] = [];
  #index = 0;
  /** The item on each row of the screen, for a click. */
  #itemAt: Array<number | undefined> = [];

  get selected(): Item | undefined {
    return this.items[this.#index];
  }

  /** `replaces` finds what takes the place of the selected item if that has gone. */
  update(items: readonly Item[], replaces: (gone: Item, item: Item) => boolean = () => false): void {
    const { selected } = this;
    const same = items.findIndex(({ key }) => key === selected?.key);
    const at = same < 0 && selected ? items.findIndex((item) => replaces(selected, item)) : same;
    this.items = items;
    this.#move(at < 0 ? this.#index : at);
  }

  take(input: Input, action: Action | undefined): void {
    const letter = input.kind === "text" && (input.text === "j" || input.text === "k") ? input.text : undefined;
    const key = action ?? letter;
    const clicked = input.kind === "click" ? this.#itemAt[input.row] : undefined;
    this.#move(clicked ?? this.#index + ((key && steps[key]) || 0));
  }

  /** `top` is the row of the screen on which the list starts. Only the items in view are laid out. */
  rows(draw: (item: Item, selected: boolean) => Line, width: number, height: number, top: number): Line[] {
    const { items } = this;
    const slots = items.flatMap(({ group }, at): Array<number | string> => {
      if (group === items[at - 1]?.group) return [at];
      return at === 0 ? [group, at] : ["", group, at];
    });
    const { some } = around(slots, slots.indexOf(this.#index), height);
    this.#itemAt = [...Array(top), ...some.map((slot) => (typeof slot === "number" ? slot : undefined))];
    return some.map((slot) => {
      if (typeof slot === "string") return [span(slot, "muted")];
      return selectable(draw(items[slot] as Item, slot === this.#index), slot === this.#index, width);
    });
  }

  #move(to: number): void {
    this.#index = Math.max(0, Math.min(to, this.items.length - 1));
  }
}

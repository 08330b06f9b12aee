import { Component, type ReactNode } from "react";
import { Failure, Page } from "../ui/index.ts";

/** Keeps the navigation usable when a view throws, or when its script cannot be loaded. */
export class Boundary extends Component<{ children: ReactNode }, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError(error: unknown): { error: unknown } {
    return { error };
  }

  override render(): ReactNode {
    if (!("error" in this.state)) return this.props.children;
    const error = Object.assign(new Error("This view cannot be shown."), { hint: String(this.state.error) });
    return (
      <Page title="Something went wrong">
        <Failure error={error} retry={() => location.reload()} />
      </Page>
    );
  }
}

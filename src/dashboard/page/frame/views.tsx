/** Which view each address shows. All but the overview load on demand. */
import { Compass } from "lucide-react";
import type { ReactNode } from "react";
import { Route, Switch } from "wouter";
import { OverviewView } from "../overview/overview-view.tsx";
import { Empty, LinkButton, Page } from "../ui/index.ts";
import { onDemand } from "./on-demand.tsx";

const SessionView = onDemand(() => import("../session/session-view.tsx"));
const FilesView = onDemand(() => import("../session/files-view.tsx"));
const UsageView = onDemand(() => import("../usage/usage-view.tsx"));
const DevicesView = onDemand(() => import("../devices/devices-view.tsx"));
const ReviewView = onDemand(() => import("../review/review-view.tsx"));

export function Views(): ReactNode {
  return (
    <Switch>
      <Route path="/">
        <OverviewView />
      </Route>
      <Route path="/p/:project/s/:session">{({ project, session }) => <SessionView {...{ project, session }} />}</Route>
      <Route path="/p/:project/s/:session/files/*?">
        {({ project, session }) => <FilesView {...{ project, session }} />}
      </Route>
      <Route path="/usage">
        <UsageView />
      </Route>
      <Route path="/p/:project/r/:run">{({ project, run }) => <ReviewView {...{ project, run }} />}</Route>
      <Route path="/devices">
        <DevicesView />
      </Route>
      <Route>
        <Page title="Not found">
          <Empty
            icon={Compass}
            title="There is nothing at this address"
            action={<LinkButton href="/">Go to the overview</LinkButton>}
          >
            The overview has every session and every proposal.
          </Empty>
        </Page>
      </Route>
    </Switch>
  );
}

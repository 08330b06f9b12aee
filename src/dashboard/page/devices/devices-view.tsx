import { Monitor, Plus, Smartphone } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Device, PairingCode } from "../../access/devices.ts";
import type { DeviceList } from "../../access/routes.ts";
import { del, post } from "../lib/api.ts";
import { useAction, useFetch } from "../lib/hooks.ts";
import { Ago, Badge, Button, confirm, Failure, Loading, Page, toast } from "../ui/index.ts";
import { PairingDialog } from "./pairing-dialog.tsx";
import "./devices.css";

function DeviceRow({ device, list, reload }: { device: Device; list: DeviceList; reload(): unknown }): ReactNode {
  const { id, name, port, paired, seen } = device;
  const isOwn = id === list.own;
  const Icon = /iPhone|iPad|Android/.test(name) ? Smartphone : Monitor;
  const [revoke, busy] = useAction(async () => {
    const body = `${isOwn ? "This browser" : "It"} is signed out at once, and needs a new code to get in again. Sessions go on.`;
    if (!(await confirm({ title: `Revoke ${name}?`, body, action: "Revoke", danger: true }))) return;
    await del(`/api/devices/${id}`);
    if (isOwn) return;
    toast(`Revoked ${name}.`);
    reload();
  });
  return (
    <li>
      <span className="devices-icon">
        <Icon aria-hidden />
      </span>
      <div className="devices-facts">
        <div className="row">
          <strong>{name}</strong>
          {isOwn && <Badge tone="accent">This device</Badge>}
          {port !== list.port && <Badge>Port {port}</Badge>}
        </div>
        <span className="muted">
          <span className="mono">{id}</span> · paired <Ago time={paired} /> · connected <Ago time={seen} />
        </span>
      </div>
      <Button size="small" busy={busy} onClick={revoke} aria-label={`Revoke ${name} (${id})`}>
        Revoke
      </Button>
    </li>
  );
}

export default function DevicesView(): ReactNode {
  const { data, error, reload } = useFetch<DeviceList>("/api/devices", { everyMs: 2000 });
  const [offer, setOffer] = useState<PairingCode & { known: string[] }>();
  const [makeCode, busy] = useAction(async () =>
    setOffer({ ...(await post<PairingCode>("/api/devices/codes")), known: data?.devices.map(({ id }) => id) ?? [] }),
  );
  // The dialog closes once the other device has used the code.
  if (offer && data?.devices.some(({ id }) => !offer.known.includes(id))) setOffer(undefined);
  const actions = data && (
    <Button variant="primary" icon={Plus} busy={busy} onClick={makeCode}>
      Pair a device
    </Button>
  );
  return (
    <Page title="Devices" meta="These browsers can see your sessions and run commands as you." actions={actions}>
      {data ? (
        <div className="stack">
          <ul className="card devices-list" aria-label="Devices that are signed in">
            {data.devices
              .toSorted((one, other) => other.paired.localeCompare(one.paired))
              .map((device) => (
                <DeviceRow key={device.id} device={device} list={data} reload={reload} />
              ))}
          </ul>
          <p className="muted devices-note">
            A device is signed out after 30 days without use. In a terminal, <code>proffer dashboard revoke --all</code>{" "}
            signs out all of them.
          </p>
          {offer && (
            <PairingDialog {...offer} remote={data.remote} port={data.port} onClose={() => setOffer(undefined)} />
          )}
        </div>
      ) : error ? (
        <Failure error={error} retry={reload} />
      ) : (
        <Loading />
      )}
    </Page>
  );
}

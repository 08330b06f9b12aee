import type { ReactNode } from "react";
import { encode } from "uqr";
import { duration } from "../../../presentation/words.ts";
import type { PairingCode } from "../../access/devices.ts";
import type { DeviceList } from "../../access/routes.ts";
import { useNow } from "../lib/hooks.ts";
import { Dialog, Notice } from "../ui/index.ts";

function QrCode({ text }: { text: string }): ReactNode {
  const { data, size } = encode(text, { border: 3 });
  const squares = data.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <svg
      className="devices-qr"
      viewBox={`0 0 ${size} ${size}`}
      role="img"
      aria-label="QR code of the address and the code"
    >
      <path d={squares.join("")} />
    </svg>
  );
}

interface Props extends PairingCode, Pick<DeviceList, "remote" | "port"> {
  onClose(): void;
}

export function PairingDialog({ code, expires, remote, port, onClose }: Props): ReactNode {
  const leftMs = Date.parse(expires) - useNow();
  // A page that came through a proxy knows the proxy's address, and the server does not.
  const address = location.protocol === "https:" ? location.origin : remote;
  return (
    <Dialog title="Pair a device" onClose={onClose}>
      <div className="devices-pairing">
        {address ? (
          <>
            <QrCode text={`${address}/#pair=${code}`} />
            <p>
              Scan this on the other device, or open <code>{address}</code> there and enter the code.
            </p>
          </>
        ) : (
          <Notice title="Only this machine can reach the dashboard">
            Start it with <code>--host</code> and your Tailscale name, or forward port {port} over SSH. Then open it on
            the other device and enter the code.
          </Notice>
        )}
        <output className="devices-code" aria-label="Pairing code">
          {code}
        </output>
        <p className="muted">
          {leftMs > 0
            ? `It works once, within ${duration(leftMs)}. Whoever enters it can run commands as you.`
            : "It has expired. Close this and make another."}
        </p>
      </div>
    </Dialog>
  );
}

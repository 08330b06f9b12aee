import { ArrowDown } from "lucide-react";
import {
  type MouseEvent,
  type ReactNode,
  type Ref,
  useImperativeHandle,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { Button } from "../ui/index.ts";

export interface FollowerHandle {
  follow(): void;
}

interface FollowerProps {
  label: string;
  /** The number of the first entry. When it falls, the reader stays at what they were reading. */
  first: number;
  ref?: Ref<FollowerHandle>;
  children: ReactNode;
}

const slackPx = 24;

/** Scrolls its content, and stays at the end as that grows, until the reader goes elsewhere. */
export function Follower({ label, first, ref, children }: FollowerProps): ReactNode {
  const scroller = useRef<HTMLElement>(null);
  const last = useRef({ follows: true, top: 0, fromEnd: 0, first });
  const [isAway, setAway] = useState(false);
  const follow = (): void => {
    last.current.follows = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
    setAway(false);
  };
  useImperativeHandle(ref, () => ({ follow }));
  const measure = (): void => {
    if (!scroller.current) return;
    const { scrollTop, scrollHeight, clientHeight } = scroller.current;
    const isAtEnd = scrollHeight - scrollTop - clientHeight < slackPx;
    const follows = isAtEnd || (last.current.follows && scrollTop >= last.current.top);
    Object.assign(last.current, { follows, top: scrollTop, fromEnd: scrollHeight - scrollTop });
    setAway(!follows);
  };
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => {
      if (last.current.follows) follow();
      measure();
    });
    for (const element of [scroller.current, scroller.current?.firstElementChild])
      if (element) observer.observe(element);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    const element = scroller.current;
    if (element && first < last.current.first) element.scrollTop = element.scrollHeight - last.current.fromEnd;
    last.current.first = first;
  }, [first]);
  /** What the reader unfolds must not be scrolled out of their sight. */
  const onClickCapture = ({ target }: MouseEvent): void => {
    if (target instanceof Element && target.closest("button[aria-expanded=false], .session-more"))
      last.current.follows = false;
  };
  return (
    <div className="session-follower">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: The keyboard must be able to scroll it. */}
      <section ref={scroller} aria-label={label} tabIndex={0} onScroll={measure} onClickCapture={onClickCapture}>
        <div className="session-column">{children}</div>
      </section>
      {isAway && (
        <Button className="session-to-end" size="small" icon={ArrowDown} onClick={follow}>
          Go to the latest
        </Button>
      )}
    </div>
  );
}

/** What the host starts as the tool process. The bundle is that of process-main.ts. */
import { loadCachedBundle } from "../base/cached-bundle.ts";

loadCachedBundle("tools.cjs");

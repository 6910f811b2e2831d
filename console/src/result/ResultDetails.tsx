import type { ReactNode } from "react";
import type { Schemas } from "../api/client";
import { CallPath } from "./CallPath";
import { Flaw } from "./Flaw";
import { ModelReview } from "./ModelReview";
import { CallSites, Callers, PathGraph } from "./PathGraph";
import { About, Cvss, Fix } from "./sidebar";
import { Copies, Functions, Gaps, Releases, Search } from "./evidence";

/** The evidence behind a verdict. `children` go at the end of the main column. */
export function ResultDetails({ view, children }: { view: Schemas["View"]; children?: ReactNode }) {
  const { call_path, gaps } = view.assessment;
  const isBlocked = gaps.some((gap) => gap.blocking);
  return (
    <>
      <Callers view={view} />
      {call_path && <CallPath view={view} path={call_path} />}
      <PathGraph view={view} />
      <div className="columns">
        <div className="stack">
          {isBlocked && <Gaps gaps={gaps} />}
          <Search view={view} />
          <CallSites view={view} />
          <Copies view={view} />
          <Functions view={view} />
          <Flaw view={view} />
          <Releases view={view} />
          {!isBlocked && <Gaps gaps={gaps} />}
          <ModelReview view={view} />
          {children}
        </div>
        <div className="stack">
          <Fix view={view} />
          <Cvss view={view} />
          <About view={view} />
        </div>
      </div>
    </>
  );
}

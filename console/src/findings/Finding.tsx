import { Check } from "lucide-react";
import { NavLink, Navigate, Outlet } from "react-router";
import type { Schemas } from "../api/client";
import { Page } from "../ui/Page";
import { useAddressId } from "../ui/address";
import { Loaded } from "../ui/states";
import { Cautions } from "./Cautions";
import { Severity, Standing, packageLabel } from "./looks";
import { useFinding, useStageFinding } from "./queries";

function stages(finding: Schemas["FindingDetail"]) {
  return [
    { to: "extract", label: "Extract", note: "What was found", done: true },
    {
      to: "goal",
      label: "Goal",
      note: "What to verify",
      done: Boolean(finding.goal ?? finding.advisory),
    },
    { to: "retest", label: "Retest", note: "Against the code", done: Boolean(finding.result) },
    { to: "verdict", label: "Verdict", note: "The determination", done: Boolean(finding.verdict) },
  ];
}

export function Finding() {
  return (
    <Loaded query={useFinding(useAddressId())}>
      {(finding) => (
        <Page
          title={finding.title}
          trail={[
            { to: "/", label: "Overview" },
            { to: `/reports/${finding.report_id}`, label: finding.report_name },
          ]}
          lead={
            <>
              <Severity of={finding.severity} />
              {[finding.advisory, packageLabel(finding)].map((part) => part && ` · ${part}`)}
            </>
          }
          actions={<Standing of={finding} />}
        >
          <nav className="stepper" aria-label="Stages of this finding">
            {stages(finding).map(({ to, label, note, done }, index) => (
              <NavLink key={to} to={to}>
                <span className={done ? "node done info" : "node"} aria-hidden>
                  {done ? <Check /> : index + 1}
                </span>
                <span>
                  {label} <small>{note}</small>
                </span>
              </NavLink>
            ))}
          </nav>
          <Cautions finding={finding} />
          <Outlet key={finding.id} context={finding} />
        </Page>
      )}
    </Loaded>
  );
}

export function CurrentStage() {
  return <Navigate to={useStageFinding().stage} replace />;
}

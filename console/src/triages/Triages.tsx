import { useState } from "react";
import { Link } from "react-router";
import { Card } from "../ui/Page";
import { Badge } from "../ui/badges";
import { Spinner } from "../ui/states";
import { Time, capitalize } from "../ui/format";
import { type Run, isRunning } from "./queries";

const FIRST_SHOWN = 5;

export function Triages({ of }: { of: Run[] }) {
  const [shown, setShown] = useState(FIRST_SHOWN);
  if (!of.length) return null;
  return (
    <Card
      title="Triages"
      aside={
        of.length > shown && (
          <button className="button" onClick={() => setShown(Infinity)}>
            Show all {of.length}
          </button>
        )
      }
    >
      <ul className="items">
        {of.slice(0, shown).map((run) => (
          <li key={run.id}>
            <div className="row spread">
              <Link to={`/triage/${run.id}`}>
                Triage of {run.component} · <Time at={run.created_at} />
              </Link>
              <Badge tone={isRunning(run) ? "info" : run.error ? "danger" : "neutral"}>
                {isRunning(run) && <Spinner />} {capitalize(run.status)}
              </Badge>
            </div>
          </li>
        ))}
      </ul>
    </Card>
  );
}

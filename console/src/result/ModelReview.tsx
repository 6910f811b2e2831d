import { Sparkles } from "lucide-react";
import type { Schemas } from "../api/client";
import { Card } from "../ui/Page";
import { Badge } from "../ui/badges";
import { Notice } from "../ui/states";
import { fileAndLine, humanize } from "../ui/format";
import { Code } from "./Code";

/** The model's review, styled differently from the static evidence. */
export function ModelReview({ view }: { view: Schemas["View"] }) {
  const review = view.assessment.model_review;
  if (!review) return <p className="muted">{view.model_part}</p>;
  const { proposal, explanation } = review;
  return (
    <Card
      title="What the model said"
      className="model-text"
      aside={
        <Badge tone="model">
          <Sparkles /> {review.model}
        </Badge>
      }
    >
      <p className="muted">{view.model_part}</p>
      {proposal && (
        <Notice tone="model">
          {proposal.stands ? "It cleared this finding." : "It proposes to clear this finding."}{" "}
          {proposal.reason} {!proposal.stands && "That counts only once a person confirms it."}
        </Notice>
      )}
      <ul className="items">
        {review.opinions.map((opinion, index) => (
          <li key={index}>
            <div className="row">
              <h3>{humanize(opinion.topic)}</h3>
              {opinion.copy && <Badge>{stance(opinion)}</Badge>}
              {!opinion.counted && <small>Not counted in the verdict</small>}
            </div>
            <p>{opinion.summary}</p>
            <Citations of={opinion.citations} />
          </li>
        ))}
        {explanation && (
          <li>
            <h3>The model's summary (not checked)</h3>
            <p>{explanation}</p>
          </li>
        )}
      </ul>
      {review.failures.map((failure) => (
        <Notice key={failure} tone="warn">
          {failure}
        </Notice>
      ))}
    </Card>
  );
}

function stance({ applies }: Schemas["Opinion"]): string {
  if (applies == null) return "Unsure";
  return applies ? "The flaw applies" : "The flaw does not apply";
}

type Citation = Pick<Schemas["Citation"], "file" | "statement" | "package" | "dropped"> & {
  line?: number | null;
  quote?: string | null;
};

export function Citations({ of }: { of: Citation[] }) {
  return of.map(({ file, line, quote, statement, dropped, package: within }, index) => (
    <figure key={index} className="citation">
      <figcaption>
        <code>{fileAndLine(file, line)}</code>
        {within && <small>{within}</small>}
        <Badge tone={dropped ? "warn" : "good"}>
          {dropped ? `Dropped: ${humanize(dropped).toLowerCase()}` : "Matches the source"}
        </Badge>
      </figcaption>
      {!dropped && quote && <Code file={file} lines={quote.split("\n")} first={line ?? 1} />}
      {statement && <p className="muted">{statement}</p>}
    </figure>
  ));
}

import type { Schemas } from "../api/client";
import { Card } from "../ui/Page";
import { capitalize, countOf, fileAndLine } from "../ui/format";

interface Props {
  view: Schemas["View"];
}

/** The size of a grid cell, and of the box in it, in pixels. */
const CELL = { width: 280, height: 76 };
const BOX = { width: 260, height: 42 };
const BOX_CHARACTERS = 33;
const CALLS_UNFOLDED = 6;

/** The paths from each kind of entry point, or the path that comes closest to an unreached flaw. */
export function PathGraph({ view: { graph, nearest } }: Props) {
  if (!graph) return null;
  const nodes = graph.nodes.map((node) => ({
    ...node,
    x: node.column * CELL.width + 1,
    y: node.row * CELL.height + 18,
  }));
  const title = nearest ? "The path that comes closest" : "Paths from each kind of entry point";
  return (
    <Card title={title}>
      {nearest && <p className="muted">{capitalize(nearest)}.</p>}
      <div className="scroll" tabIndex={0} role="group" aria-label={title}>
        <svg
          className={`path-graph ${nearest ? "good" : "danger"}`}
          width={Math.max(...nodes.map((node) => node.column + 1)) * CELL.width}
          height={Math.max(...nodes.map((node) => node.row + 1)) * CELL.height}
        >
          {graph.edges.map((edge, index) => {
            const [from, to] = [nodes[edge.from], nodes[edge.to]];
            if (!from || !to) return null;
            const start = `M${from.x + BOX.width / 2} ${from.y + BOX.height}`;
            return (
              <path
                key={index}
                className={edge.resolved ? undefined : "possible"}
                d={`${start}v10H${to.x + BOX.width / 2}V${to.y}m-4 -6l4 6l4 -6`}
              />
            );
          })}
          {nodes.map((node, index) => (
            <g key={index} transform={`translate(${node.x} ${node.y})`}>
              <title>{`${node.function}, ${node.location}`}</title>
              {node.entry && <text y={-5}>{node.entry}</text>}
              <rect {...BOX} rx={6} className={node.is_end ? "end" : undefined} />
              <text x={8} y={17} className="name">
                {ending(node.function)}
              </text>
              <text x={8} y={34}>
                {ending(node.location)}
              </text>
            </g>
          ))}
        </svg>
      </div>
    </Card>
  );
}

function ending(text: string) {
  return text.length > BOX_CHARACTERS ? `…${text.slice(-BOX_CHARACTERS)}` : text;
}

/** Every line of the project that leads to the flaw. */
export function CallSites({ view: { call_sites: sites = [] } }: Props) {
  if (!sites.length) return null;
  const item = (site: Schemas["ProjectCall"], index: number) => (
    <li key={index}>
      <small>
        {fileAndLine(site.file, site.line)} in {site.function}
      </small>
      <p>
        <code>{site.code}</code>
      </p>
    </li>
  );
  return (
    <Card title="Calls in your code" aside={<small>{countOf(sites.length, "line")}</small>}>
      <ul className="items">{sites.slice(0, CALLS_UNFOLDED).map(item)}</ul>
      {sites.length > CALLS_UNFOLDED && (
        <details>
          <summary>{sites.length - CALLS_UNFOLDED} more</summary>
          <ul className="items">{sites.slice(CALLS_UNFOLDED).map(item)}</ul>
        </details>
      )}
    </Card>
  );
}

/** The call graph's answer to a follow-up question. */
export function Callers({ view: { callers = [] } }: Props) {
  if (!callers.length) return null;
  return (
    <Card title="Callers">
      {callers.map((line, index) => (
        <p key={index}>{line}</p>
      ))}
    </Card>
  );
}

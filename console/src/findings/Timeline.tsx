import { Time } from "../ui/format";

export function Timeline({ events }: { events: { at: string; actor: string; summary: string }[] }) {
  return (
    <ol className="timeline">
      {events.map(({ at, actor, summary }, index) => (
        <li key={index}>
          {summary}
          <small>
            {actor} · <Time at={at} />
          </small>
        </li>
      ))}
    </ol>
  );
}

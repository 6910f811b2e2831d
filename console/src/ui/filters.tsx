import { Search, SearchX } from "lucide-react";
import { useRef } from "react";
import { Link } from "react-router";
import { Options } from "./Form";
import { useUrlState } from "./urlState";
import { useKeys } from "./keyboard";
import { Empty } from "./states";

export function SearchBox({ label }: { label: string }) {
  const [text, setText] = useUrlState("q");
  const input = useRef<HTMLInputElement>(null);
  useKeys((key) => {
    if (key === "/") input.current?.focus();
    return key === "/";
  });
  return (
    <div className="search">
      <Search />
      <input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={label}
        value={text}
        onChange={({ target }) => setText(target.value)}
        onKeyDown={({ key, currentTarget }) => key === "Enter" && currentTarget.blur()}
      />
      <kbd aria-hidden>/</kbd>
    </div>
  );
}

export function Filter(props: { name: string; label: string; options: Record<string, string> }) {
  const [value, setValue] = useUrlState(props.name);
  return (
    <select
      aria-label={props.label}
      value={value}
      onChange={({ target }) => setValue(target.value)}
    >
      <Options of={{ "": `Any ${props.label.toLowerCase()}`, ...props.options }} />
    </select>
  );
}

export function NoMatch() {
  return (
    <Empty Icon={SearchX} title="Nothing matches these filters">
      <Link to={{ search: "" }} replace>
        Clear the filters
      </Link>
    </Empty>
  );
}

export function matchesSearch(query: string, ...texts: (string | null | undefined)[]): boolean {
  const all = texts.join(" ").toLowerCase();
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}

const COLLATOR = new Intl.Collator(undefined, { numeric: true });

/** Sorts rows in the browser. An unknown key leaves them in the server's order. */
export function sorted<Row>(
  rows: Row[],
  sort: string,
  keys: Record<string, (row: Row) => string | number>,
): Row[] {
  const key = Object.entries(keys).find(([name]) => name === sort.replace(/^-/, ""))?.[1];
  if (!key) return rows;
  const sign = sort.startsWith("-") ? -1 : 1;
  return rows.toSorted((left, right) => {
    const [a, b] = [key(left), key(right)];
    const order = typeof a === "string" ? COLLATOR.compare(a, String(b)) : a - Number(b);
    return sign * order;
  });
}

/** The footer of a list that is filtered and sorted in the browser and has more pages to load. */
export function LoadOlder(props: {
  query: { hasNextPage: boolean; fetchNextPage: () => unknown };
  loaded: number;
}) {
  if (!props.query.hasNextPage) return null;
  return (
    <div className="toolbar">
      <small>Filters and order apply to the newest {props.loaded}.</small>
      <button className="button" onClick={() => props.query.fetchNextPage()}>
        Load older ones
      </button>
    </div>
  );
}

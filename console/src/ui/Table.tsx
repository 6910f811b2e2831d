import { useWindowVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp } from "lucide-react";
import {
  type ReactNode,
  useEffect,
  useEffectEvent,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { Link } from "react-router";
import { preferences } from "../shell/preferences";
import { moveFocus, useKeys } from "./keyboard";
import { useScrollPosition } from "./scrollPosition";
import { useStore } from "./store";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** In rem. The column without a width takes the remaining space. */
  width?: number;
  /** The column's sort key. */
  sort?: string;
  /** Left out on a narrow screen. */
  minor?: boolean;
}

/** The sort key and its setter. A leading `-` reverses the order. */
export type Sorting = [string, (sort: string) => void];

/** A virtualised table: only the visible rows are rendered. */
export function Table<Row>(props: {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  /** Set if `rows` is part of a longer list. `onScroll` gets the first rendered row's index. */
  part?: { offset: number; total: number; onScroll: (first: number) => void };
  sorting?: Sorting;
}) {
  const { columns, rows, part } = props;
  const total = part?.total ?? rows.length;
  const body = useRef<HTMLTableSectionElement>(null);
  const [top, setTop] = useState(0);
  const height = useStore(preferences).density === "compact" ? 46 : 58;
  const virtual = useWindowVirtualizer({
    count: total,
    estimateSize: () => height,
    overscan: 12,
    scrollMargin: top,
  });
  useLayoutEffect(() => {
    const watcher = new ResizeObserver(() =>
      setTop((body.current?.getBoundingClientRect().top ?? 0) + scrollY),
    );
    watcher.observe(document.body);
    return () => watcher.disconnect();
  }, []);
  useScrollPosition(body);
  useKeys((key) => Boolean(moveFocus(key, [...(body.current?.querySelectorAll("a") ?? [])])));

  const shown = virtual.getVirtualItems().map(({ index }) => index);
  const [first, last] = [shown[0] ?? 0, shown.at(-1) ?? -1];
  const reportScroll = useEffectEvent((first: number) => part?.onScroll(first));
  useEffect(() => reportScroll(first), [first]);

  return (
    <table className="list" aria-label={props.label} aria-rowcount={total + 1}>
      <thead>
        <tr aria-rowindex={1}>
          {columns.map((column) => (
            <Heading key={column.title} column={column} sorting={props.sorting} />
          ))}
        </tr>
      </thead>
      <tbody ref={body}>
        <tr aria-hidden style={{ height: first * height }} />
        {shown.map((index) => {
          const row = rows[index - (part?.offset ?? 0)];
          return (
            <tr key={index} aria-rowindex={index + 2} style={{ height }}>
              {columns.map(({ title, minor, cell }) => (
                <td key={title} className={minor ? "minor" : undefined}>
                  {row === undefined ? <div className="skeleton" /> : cell(row)}
                </td>
              ))}
            </tr>
          );
        })}
        <tr aria-hidden style={{ height: (total - last - 1) * height }} />
      </tbody>
    </table>
  );
}

function Heading<Row>({ column, sorting }: { column: Column<Row>; sorting?: Sorting }) {
  const { title, sort, width, minor } = column;
  const [isUsual, isReversed] = [sort && sorting?.[0] === sort, sorting?.[0] === `-${sort ?? ""}`];
  return (
    <th
      className={minor ? "minor" : undefined}
      style={{ width: width && `${width}rem` }}
      aria-sort={isUsual ? "ascending" : isReversed ? "descending" : undefined}
    >
      {sort && sorting ? (
        <button onClick={() => sorting[1](isUsual ? `-${sort}` : sort)}>
          {title} {isUsual && <ArrowDown />} {isReversed && <ArrowUp />}
        </button>
      ) : (
        title
      )}
    </th>
  );
}

/** A row's main cell. Its link covers the whole row. */
export function RowTitle(props: { to?: string; title: string; below?: ReactNode }) {
  return (
    <div className="row-title">
      {props.to ? (
        <Link to={props.to} className="clip" title={props.title}>
          {props.title}
        </Link>
      ) : (
        <strong className="clip">{props.title}</strong>
      )}
      {props.below && <small className="clip">{props.below}</small>}
    </div>
  );
}

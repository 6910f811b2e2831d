import { MutationCache, QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { createBrowserRouter } from "react-router";
import { RouterProvider } from "react-router/dom";
import { ROOT, ApiError } from "./api/client";
import { routes } from "./routes";
import "./styles/index.css";

const queries: QueryClient = new QueryClient({
  // The server may be on loopback, which an offline browser can still reach.
  defaultOptions: {
    queries: {
      networkMode: "always",
      retry: (failures, error) =>
        failures < 2 && !(error instanceof ApiError && error.status < 500),
    },
    mutations: { networkMode: "always" },
  },
  // Almost every mutation changes a count on another page, so invalidate all queries.
  mutationCache: new MutationCache({
    onSuccess: (_data, _variables, _context, { meta }) => {
      if (meta?.readOnly) return;
      void queries.invalidateQueries({ refetchType: meta?.leavesPage ? "none" : "active" });
    },
    // Somebody else has changed what the page shows.
    onError: (error) => {
      if (error instanceof ApiError && error.status === 409) void queries.invalidateQueries();
    },
  }),
});

// The second click of a double click would start the same work again.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !(event.target as Element).closest("button.primary")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

document.querySelector("base")?.setAttribute("href", ROOT.href);
const router = createBrowserRouter(routes, { basename: ROOT.pathname });

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queries}>
      <RouterProvider router={router} />
    </QueryClientProvider>
  </StrictMode>,
);

import { persistentStore } from "../ui/store";

export const preferences = persistentStore(localStorage, {
  theme: "system",
  density: "comfortable",
  times: "relative",
});

function apply() {
  Object.assign(document.documentElement.dataset, preferences.get());
}

apply();
preferences.subscribe(apply);

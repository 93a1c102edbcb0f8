// The user's own login. An admin also sees everyone else's.
/** @import { Schema } from "types/api" */
import { causeOf, get, logOut, session } from "../shared/api.js";
import { toast } from "../shared/ask.js";
import { button, h, render, row, table } from "../shared/dom.js";
import { Keyed, whenReady } from "../shared/keyed.js";
import { add, changePassword, dialogsFor } from "./dialogs.js";

const EVERY_MS = 3000;
const KEYS = [
  ["1, 2, 3", "Now, Stations, History"],
  ["A", "Acknowledge"],
  ["T", "I heard thunder"],
  ["H", "Manual hold"],
  ["S", "Silence"],
  ["/", "Search the stations"],
];

const own = () =>
  h("div", { class: "panel buttons spread" }, [
    h("h2", `${session.name} (${session.role})`),
    button("Change password", changePassword),
    button("Log out", () => logOut().catch((error) => toast(causeOf(error), true))),
  ]);

const keyboard = () =>
  h("div", { class: "panel" }, [
    h("h2", "Keyboard"),
    table(
      ["Key", "Does"],
      KEYS.map(([key, does]) => row([h("kbd", key), does])),
    ),
  ]);

/** @type {import("../views.js").View} */
const accountView = ({ element, signal }) => {
  /** @type {Schema["AddedAccount"] | undefined} */
  let added;
  const viewer = () => ({ name: session.name, role: session.role });

  const accounts = new Keyed({
    signal,
    everyMs: EVERY_MS,
    load: async (/** @type {ReturnType<typeof viewer>} */ { role }, { signal }) =>
      role === "admin" ? get("accounts", undefined, { signal }) : [],
    draw: (shown) =>
      render(
        h("div", { class: "sheet" }, [
          own(),
          shown.key.role === "admin" && everyone(whenReady(shown, list)),
          keyboard(),
        ]),
        element,
      ),
  });

  /** @param {boolean} isToken */
  const adding = (isToken) => () =>
    add(isToken, (account) => {
      if (account.token) added = account;
      accounts.refresh();
    });

  /** @param {import("../shared/dom.js").Child} listed */
  const everyone = (listed) =>
    h("div", { id: "accounts", class: "panel" }, [
      h("div", { class: "buttons spread" }, [
        h("h2", "Users and API tokens"),
        button("Add a user", adding(false)),
        button("Add a token", adding(true)),
      ]),
      added &&
        h("div", { class: "new-token", role: "status" }, [
          `Copy the token for ${added.name} now. It cannot be shown again.`,
          h("pre", added.token ?? ""),
        ]),
      listed,
    ]);

  /** @param {Schema["AccountSummary"][]} all */
  function list(all) {
    const rows = all.map((account) => {
      const dialogs = dialogsFor(account, () => accounts.refresh());
      const changes = h("div", { class: "buttons" }, [
        !account.is_token && button("Reset password", dialogs.resetPassword),
        button("Change role", dialogs.changeRole),
        button("Remove", dialogs.remove),
      ]);
      const you = account.name === session.name;
      return row(
        [
          account.name,
          account.role,
          account.is_token ? "API token" : you ? "you" : "user",
          !you && changes,
        ],
        { key: account.name, "data-account": account.name },
      );
    });
    return table(["Name", "Role", "Kind", ""], rows);
  }

  return { show: () => accounts.want(viewer()) };
};
export default accountView;

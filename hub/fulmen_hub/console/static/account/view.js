// @ts-nocheck
// The user's own login. An admin also sees everyone else's.
import { get, send, session } from "../shared/api.js";
import { ask, choice, input, toast } from "../shared/ask.js";
import { button, h, render, row, table } from "../shared/dom.js";

const ROLES = [
  ["viewer", "Viewer: sees everything"],
  ["operator", "Operator: also acts"],
  ["admin", "Admin: also keeps accounts"],
];
const KEYS = [
  ["1, 2, 3", "Now, stations, history"],
  ["A", "Acknowledge"],
  ["T", "I heard thunder"],
  ["H", "Manual hold"],
  ["S", "Silence or test the sound"],
];

let element;

const newPassword = (label, name, required = true) =>
  input(label, name, { type: "password", autocomplete: "new-password", minlength: 10, required });
const path = ({ name }) => `accounts/${encodeURIComponent(name)}`;

const changePassword = () =>
  ask({
    title: "Change your password",
    about: "This logs you out everywhere else.",
    fields: [
      input("Old password", "old", { type: "password", required: true }),
      newPassword("New password", "new"),
    ],
    verb: "Change",
    async submit(values) {
      await send("PUT", "session/password", values);
      Object.assign(session, await get("session"));
      toast("Password changed");
    },
  });

const logOut = () =>
  send("DELETE", "session").then(
    () => location.assign("/login"),
    (error) => toast(error.message, true),
  );

const add = (isToken) =>
  ask({
    title: isToken ? "Add an API token" : "Add a user",
    about: "Actions are logged under this name.",
    fields: [
      input("Name", "name", { required: true, autocomplete: "off" }),
      choice("Role", "role", ROLES),
      !isToken && newPassword("Password", "password"),
    ],
    verb: "Add",
    submit: async (values) => draw((await send("POST", "accounts", values)).token),
  });

const change = (account) =>
  ask({
    title: `Change ${account.name}`,
    about: "It takes effect at once.",
    fields: [
      choice("Role", "role", ROLES, account.role),
      !account.is_token && newPassword("New password (optional)", "password", false),
    ],
    verb: "Change",
    submit: ({ role, password }) =>
      send("PATCH", path(account), { role, password: password || null }).then(() => draw()),
  });

const remove = (account) =>
  ask({
    title: `Remove ${account.name}`,
    about: "What they did stays in the log.",
    verb: "Remove",
    submit: () => send("DELETE", path(account)).then(() => draw()),
  });

function everyone(accounts, token) {
  const rows = accounts.map((account) =>
    row([
      account.name,
      account.role,
      account.is_token ? "API token" : "user",
      account.name !== session.name &&
        h("div", { class: "buttons" }, [
          button("Change", () => change(account)),
          button("Remove", () => remove(account)),
        ]),
    ]),
  );
  return h("div", { class: "panel" }, [
    h("div", { class: "buttons spread" }, [
      h("h2", "Users and API tokens"),
      button("Add a user", () => add(false)),
      button("Add a token", () => add(true)),
    ]),
    token && h("p", ["Copy this token now. It cannot be shown again.", h("pre", token)]),
    table(["Name", "Role", "Kind", ""], rows),
  ]);
}

async function draw(token) {
  const accounts =
    session.role === "admin" &&
    (await get("accounts").catch((error) => toast(error.message, true)));
  render(
    h("div", { class: "sheet" }, [
      h("div", { class: "panel buttons spread" }, [
        h("h2", `${session.name} (${session.role})`),
        button("Change password", changePassword),
        button("Log out", logOut),
      ]),
      accounts && everyone(accounts, token),
      h("div", { class: "panel" }, [
        h("h2", "Keyboard"),
        table(
          ["Key", "Does"],
          KEYS.map(([key, does]) => row([h("kbd", key), does])),
        ),
      ]),
    ]),
    element,
  );
}

/** @type {import("../views.js").View} */
const accountView = (page) => {
  element = page.element;
  return { go: () => draw() };
};
export default accountView;

// Changing one's own password, and an admin's changes to other accounts.
/** @import { Schema } from "types/api" */
import { Refusal, send } from "../shared/api.js";
import { ask, choice, input, toast } from "../shared/ask.js";
import { h } from "../shared/dom.js";

/**
 * @typedef {Schema["AccountSummary"]} Account
 * @typedef {Account["role"]} Role
 */

const ROLES = [
  ["viewer", "Viewer: sees everything"],
  ["operator", "Operator: also acts"],
  ["admin", "Admin: also keeps accounts and settings"],
];

/** @param {string} label */
function newPassword(label) {
  const field = { type: "password", autocomplete: "new-password", minlength: 10, required: true };
  return [
    input(label, "password", field),
    input("Type it again", "again", field),
    h("small", "At least 10 characters."),
  ];
}

/** @param {Record<string, string>} values */
function typedTwice({ password, again }) {
  if (password !== again) throw new Error("the two passwords differ: type both again");
  return password;
}

export const changePassword = () =>
  ask({
    title: "Change your password",
    about: "This browser stays logged in. You are logged out everywhere else.",
    fields: [
      input("Old password", "old", {
        type: "password",
        autocomplete: "current-password",
        required: true,
      }),
      ...newPassword("New password"),
    ],
    verb: "Change",
    async submit(values) {
      await send("PUT", "session/password", { old: values.old, new: typedTwice(values) });
      toast("Password changed");
    },
  });

/** @param {boolean} isToken @param {(added: Schema["AddedAccount"]) => void} done */
export const add = (isToken, done) =>
  ask({
    title: isToken ? "Add an API token" : "Add a user",
    about: "Actions are logged under this name.",
    fields: [
      input("Name", "name", { required: true, autocomplete: "off", maxlength: 64 }),
      choice("Role", "role", ROLES),
      ...(isToken ? [] : newPassword("Password")),
    ],
    verb: "Add",
    async submit(values) {
      const [{ name }, role] = [values, /** @type {Role} */ (values.role)];
      const password = isToken ? null : typedTwice(values);
      done(await send("POST", "accounts", { name, role, password }));
    },
  });

/**
 * The dialogs for one account. Each sends the version that its admin saw, so the hub refuses it
 * if someone else has changed the account since.
 * @param {Account} account @param {() => unknown} refresh
 */
export function dialogsFor({ name, role, version }, refresh) {
  const seen = { name, version };

  /** @param {Promise<unknown>} request @param {string} done */
  async function report(request, done) {
    try {
      await request;
      toast(done);
    } catch (error) {
      // Trying again cannot help, so the dialog closes on the list as it now is.
      if (!(error instanceof Refusal && error.status === 409)) throw error;
      toast(error.message, true);
    }
    await refresh();
  }

  return {
    changeRole: () =>
      ask({
        title: `Change the role of ${name}`,
        about: "It takes effect at once, also on pages that are open.",
        fields: [choice("Role", "role", ROLES, role)],
        verb: "Change",
        submit(values) {
          const change = { role: /** @type {Role} */ (values.role) };
          return report(send("PATCH", "accounts/{name}", change, seen), "Role changed");
        },
      }),
    resetPassword: () =>
      ask({
        title: `Reset the password of ${name}`,
        about: "This logs them out everywhere, and ends a lockout.",
        fields: newPassword("New password"),
        verb: "Reset",
        submit(values) {
          const change = { password: typedTwice(values) };
          return report(send("PATCH", "accounts/{name}", change, seen), "Password reset");
        },
      }),
    remove: () =>
      ask({
        title: `Remove ${name}`,
        about: "They lose access at once. What they did stays in the log.",
        verb: "Remove",
        submit: () => report(send("DELETE", "accounts/{name}", undefined, seen), "Removed"),
      }),
  };
}

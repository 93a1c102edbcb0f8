"""The login and Account pages in a browser, on one real hub."""

import pytest
from playwright.sync_api import expect

from fulmen_hub.console.accounts import Role
from support.browser import log_in, press
from support.console import PASSWORD, ConsoleHub
from support.servers import Mosquitto

pytestmark = pytest.mark.browser

NEW_PASSWORD = PASSWORD[::-1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("account-page")
    with Mosquitto(folder) as broker, ConsoleHub(folder, broker, stations="ab") as site:
        yield site


def type_twice(page, password, again):
    page.get_by_label("New password").fill(password)
    page.get_by_label("Type it again").fill(again)
    page.keyboard.press("Enter")


def test_a_reset_from_an_older_page_is_refused_and_undoes_no_demotion(site, page):
    site.accounts.add_user("bo", Role.OPERATOR, PASSWORD)
    log_in(page, f"{site.url}/#account", "admin")
    row = page.locator("[data-account=bo]")
    row.get_by_role("button", name="Reset password").click()
    site.accounts.change("bo", role=Role.VIEWER)
    type_twice(page, NEW_PASSWORD, NEW_PASSWORD)
    expect(page.locator("#toast")).to_contain_text("Someone else has changed bo")
    expect(row).to_contain_text("viewer")
    assert site.accounts.by_password("bo", PASSWORD)
    row.get_by_role("button", name="Reset password").click()
    type_twice(page, NEW_PASSWORD, NEW_PASSWORD)
    expect(page.locator("#toast")).to_have_text("Password reset")
    assert site.accounts.by_password("bo", NEW_PASSWORD).role is Role.VIEWER


def test_the_login_form_cannot_be_sent_before_its_script_has_come(site, page):
    held = []
    page.route("**/account/login.js", lambda route: held.append(route))
    with page.expect_request("**/account/login.js"):
        page.goto(f"{site.url}/login", wait_until="commit")
    expect(page.locator("form")).to_be_attached()
    assert not page.locator("form").is_visible()
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    expect(page.get_by_label("Name", exact=True)).to_be_focused()


def test_open_tabs_outlive_a_new_password_and_learn_of_a_new_role_and_a_removal(site, page):
    site.accounts.add_user("cy", Role.OPERATOR, PASSWORD)
    log_in(page, f"{site.url}/#account", "Cy ")
    second = page.context.new_page()
    second.goto(f"{site.url}/#stations/b")
    press(page, "Change password")
    page.get_by_label("Old password").fill(PASSWORD)
    type_twice(page, NEW_PASSWORD, f"{NEW_PASSWORD}!")
    expect(page.locator("dialog .problem")).to_contain_text("The two passwords differ")
    type_twice(page, NEW_PASSWORD, NEW_PASSWORD)
    expect(page.locator("#toast")).to_have_text("Password changed")
    press(second, "I heard thunder")
    press(second, "Raise the warning")
    expect(second.locator("#toast")).to_have_text("Warning raised, logged under cy")

    site.accounts.change("cy", role=Role.VIEWER)
    expect(page.get_by_role("heading", name="cy (viewer)")).to_be_visible()
    expect(second.get_by_role("button", name="I heard thunder")).to_have_count(0)
    site.accounts.remove("cy")
    second.get_by_label("Name", exact=True).fill("viewer")
    second.get_by_label("Password").fill(PASSWORD)
    second.keyboard.press("Enter")
    second.wait_for_url(f"{site.url}/#stations/b")

"""What an operator does in Airflow's UI. Each leaves the page, which would keep a core busy."""

from playwright.sync_api import expect

from tests.orchestration.stack import MONTHLY, path_of, until


def open_trigger_form(page):
    page.goto(MONTHLY)
    page.get_by_role("button", name="Trigger").first.click()
    return page.get_by_role("dialog").first


def trigger_in_browser(page, month):
    form = open_trigger_form(page)
    form.locator("#element_month").press_sequentially(f"{month:%Y-%m}", delay=50)
    page.wait_for_timeout(1000)  # the form takes up what was typed after a pause
    with page.expect_response(lambda answer: answer.request.method == "POST") as answer:
        form.get_by_role("button", name="Trigger").click()
    run = path_of(answer.value.json())
    page.goto("about:blank")
    return run


def backfill_backwards_in_browser(page, first, last):
    form = open_trigger_form(page)
    form.get_by_text("Backfill", exact=True).click()
    for end, month in (("From", first), ("To", last)):
        form.get_by_text("Select date and time").first.click()
        page.get_by_role("textbox", name=end, exact=True).fill(f"{month:%Y/%m/%d}")
        form.get_by_text("Date Range").click()
        expect(page.get_by_role("textbox", name=end, exact=True)).to_be_hidden()
    form.get_by_text("Run Backwards").click()
    with page.expect_response(lambda answer: answer.url.endswith("/backfills")):
        form.get_by_role("button", name="Run Backfill").click()
    page.goto("about:blank")


def task_page(run, task):
    return f"{run.replace('/dagRuns/', '/runs/')}/tasks/{task}"


def clear_in_browser(up, page, run):
    """Clear the task whose page is open."""
    page.get_by_role("button", name="Clear").first.click()
    expect(page.get_by_role("cell", name="publish")).to_be_visible()
    page.get_by_role("button", name="Confirm").click()
    until(lambda: up.api.ask(run)["state"] != "failed")
    page.goto("about:blank")

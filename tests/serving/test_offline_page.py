from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.campaign import helpers
from tests.campaign.cases import CASES, SKIP
from tests.serving.browsing import check_accessible, double_tap, phone, press, shows
from tests.serving.helpers import running, settle

pytestmark = pytest.mark.slow
SKIP_BUTTON = "Skip (can't answer)"


@pytest.fixture
def page(browser):
    with phone(browser, offline=True) as page:
        yield page


def opened(page, project, folder, person="bob", **options):
    project.export("html", folder, **options)
    page.goto((folder / f"{person}.html").as_uri())


def saved(page, path, act=None):
    with page.expect_download() as download:
        act() if act else press(page, "Save answers")
    download.value.save_as(path)
    return path


def type_in(page, text):
    page.get_by_role("textbox").first.fill(text)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("name", CASES)
def test_answers_survive_a_reload_and_come_back(name, page, tmp_path):
    case, project, files = CASES[name], CASES[name].build(), []
    for file in project.export("html", tmp_path / "pages", **case.options).files:
        page.goto(file.as_uri())
        assert page.locator("h1").first.inner_text() == project.form().question
        assert page.locator("h1 *, h2 *, .listed b").count() == 0
        task_ids = page.evaluate("tasks.map((task) => task.id)")
        for number, task_id in enumerate(task_ids, 1):
            expect(page.locator("#place")).to_contain_text(f"Question {number} of")
            if task_id in case.predicates:
                page.get_by_label("Kind of link").fill(case.predicates[task_id])
            reply = case.replies.get(task_id)
            if reply and reply != SKIP and not project.form().scale.choices:
                type_in(page, reply)
            else:
                press(page, {SKIP: SKIP_BUTTON, None: "Next"}.get(reply, reply))
        page.reload()
        done = len(case.replies.keys() & task_ids)
        expect(page.get_by_role("status")).to_have_text(f"{done} of {len(task_ids)} done")
        if done:
            files.append(saved(page, tmp_path / f"{file.stem}.csv"))
    project.collect(files)
    case.check(project)


@pytest.mark.parametrize(
    ("scale", "typed", "stored"),
    [("-1..1:any", ["०,५", "-٠٫٢٥"], [0.5, -0.25]), ("text", ["007", '["a","b"]'], ["007", '["a","b"]'])],
)
def test_what_is_typed_is_what_is_stored(scale, typed, stored, page, tmp_path):
    opened(page, project := helpers.films(), tmp_path / "pages", scale=scale)
    type_in(page, typed[0])
    shows(page, "千と千尋")
    page.get_by_role("textbox").first.fill(typed[1])  # and never confirmed
    page.reload()
    project.collect(saved(page, tmp_path / "answers.csv"))
    assert [helpers.answers(project)["bob", item] for item in ("0042", "d")] == stored


def test_a_number_off_the_scale_is_not_kept_and_cannot_be_left_unnoticed(page, tmp_path):
    opened(page, helpers.films(), tmp_path / "pages", scale="0..100:any")
    page.get_by_role("textbox").first.press_sequentially("150")
    for button in ("Next", "Save answers", "Stop, or see your answers"):
        press(page, button)
        shows(page, "Amélie")
    expect(page.get_by_role("status")).to_have_text("0 of 2 done")
    expect(page.get_by_role("alert")).to_have_text("Not kept: that is off the scale.")
    check_accessible(page)
    type_in(page, "15")
    press(page, "Back")
    page.get_by_role("textbox").first.fill("1,000")
    press(page, "Next")
    expect(page.get_by_role("alert")).to_contain_text("Your answer is still 15.")


@pytest.fixture
def long_page(page, tmp_path):
    """One person's thirty questions, Item 1 to Item 30."""
    project = helpers.project_of([("u", 0, 1), *(("v", item, 1 + item % 5) for item in range(31))])
    helpers.add_plan(project, [("u", str(item)) for item in range(1, 31)])
    return lambda **options: opened(page, project, tmp_path / "pages", "u", **options)


def given(page):
    """What would be saved, in the order of the questions."""
    return [line.split(",")[2].strip('"') for line in page.locator("#copy").input_value().splitlines()[1:]]


def is_at(page, number):
    expect(page.locator("#place")).to_have_text(f"Question {number} of 30")


def test_a_double_tap_never_acts_on_a_question_that_has_just_appeared(page, long_page):
    long_page()
    for number, gap in enumerate((100, 230, 350, 480), 2):
        double_tap(page, page.get_by_role("button", name="4 stars"), gap)
        is_at(page, number)
    double_tap(page, page.get_by_role("button", name="Next"), 480)
    is_at(page, 6)
    press(page, "Stop, or see your answers")
    row = page.locator("#answers button").first
    row.tap(trial=True)
    page.evaluate("scrollBy(0, document.getElementById('answers').getBoundingClientRect().top - 200)")
    double_tap(page, row, 300)
    is_at(page, 1)
    assert given(page) == ["4"] * 4


def test_keys_are_shown_mean_their_number_in_any_script_and_need_no_pause(page, long_page):
    long_page(scale="5=Excellent,4=Good,3=Fair,2=Poor,1=Awful")
    for key in "512":
        page.keyboard.press(key)
    for key in "٤३５":
        page.dispatch_event("#title", "keydown", {"key": key})
    page.dispatch_event("#title", "keydown", {"key": "1", "repeat": True})
    assert given(page) == list("512435")
    expect(page.get_by_role("button", name="Excellent", exact=True).locator("kbd")).to_be_visible()
    assert page.locator("kbd").all_inner_texts() == list("54321")
    long_page(scale="1..10")
    for key in ("1", "0", "1", "Enter", "7"):
        page.keyboard.press(key)
    assert given(page) == ["10", "1", "7"]


def test_the_browsers_back_goes_back_a_question(page, long_page):
    long_page()
    for number in (2, 3, 4):
        press(page, "2 stars")
        is_at(page, number)
    press(page, "Back")
    for go, number in ((page.go_back, 2), (page.go_back, 1), (page.go_forward, 2)):
        go()
        is_at(page, number)
    assert given(page) == ["2"] * 3


def test_save_is_in_sight_and_a_saved_file_is_said_to_be_out_of_date(page, long_page, tmp_path):
    long_page()
    expect(page.get_by_role("banner")).to_contain_text("For \u2068u\u2069")
    press(page, "2 stars")
    press(page, "Stop, or see your answers")
    expect(page.get_by_role("button", name="Save answers")).to_be_in_viewport(ratio=1)
    saved(page, tmp_path / "first.csv")
    press(page, "Continue answering")
    press(page, "3 stars")
    page.reload()
    expect(page.get_by_text("out of date")).to_be_in_viewport()
    saved(page, tmp_path / "second.csv")
    expect(page.get_by_text("out of date")).to_be_hidden()


def test_it_has_the_served_pages_languages_and_the_persons_name(browser, project, tmp_path):
    helpers.describe(project, "items", id=["b"], title_ar=["برازيل"])
    helpers.describe(project, "users", id=["NA"], title=["Number Four"])
    settle(project, '[languages.ar]\nquestion = "ما تقييمك؟"\ntitle = "title_ar"\nwords = { save = "حفظ" }')
    with phone(browser, offline=True, locale="ar-EG") as page:
        opened(page, project, tmp_path / "pages", "NA")
        for heading in ("ما تقييمك؟", "برازيل"):
            shows(page, heading)
        expect(page.get_by_role("banner")).to_contain_text("Number Four")
        press(page, "2 stars")
        file = saved(page, tmp_path / "answers.csv", lambda: press(page, "حفظ"))
    project.export("html", tmp_path / "later", scale="2=Never,1=Always")
    assert project.collect(file).answered == 1
    with running(project) as server:
        assert server.get("NA", "/answers").json()["tasks"][0]["earlier"] == "2 stars"


def test_answers_stay_with_their_project_question_and_scale(page, tmp_path):
    opened(page, project := helpers.films(), tmp_path / "pages")
    press(page, "1 star")
    for other, options, done in (
        (project, {}, 1),
        (helpers.films(), {}, 0),
        (project, {"question": "Seen it?"}, 0),
        (project, {"question": "auto", "scale": "1..7"}, 0),
    ):
        opened(page, other, tmp_path / f"pages-{id(other)}", **options)
        expect(page.get_by_role("status")).to_have_text(f"{done} of 2 done")


def test_a_later_decline_or_clearing_carries_its_time_and_stands(page, tmp_path):
    opened(page, project := helpers.films(), tmp_path / "pages")
    for stars, then in (("2 stars", "千と千尋"), ("5 stars", "Thank you")):
        press(page, stars)
        shows(page, then)
    between = datetime.now(UTC)
    first = saved(page, tmp_path / "answers.csv")
    page.get_by_role("button", name="Amélie").tap()
    press(page, "Clear")
    press(page, "Next")
    press(page, SKIP_BUTTON)
    later = saved(page, tmp_path / "answers (1).csv")
    for file, is_later in ((first, False), (later, True)):
        assert [datetime.fromisoformat(row["answered_at"]) > between for row in helpers.read_csv(file)] == [
            is_later
        ] * 2
    project.collect([later, first], keep="latest")
    assert helpers.answers(project) == {}
    assert [helpers.states(project)[task] for task in ("T1-1", "T1-5")] == ["sent", "declined"]


def test_a_second_tab_keeps_up(page, tmp_path):
    opened(page, project := helpers.films(), tmp_path / "pages")
    press(page, "2 stars")
    other = page.context.new_page()
    other.goto(page.url)
    press(other, "5 stars")
    expect(page.get_by_role("status")).to_have_text("2 of 2 done")
    project.collect(saved(page, tmp_path / "answers.csv"))
    assert sorted(helpers.answers(project).values()) == [2, 5]


def test_by_keyboard_alone_returning_at_the_first_open_question(page, tmp_path):
    opened(page, project := helpers.films(), tmp_path / "pages")
    check_accessible(page)
    page.keyboard.press("3")
    page.reload()
    expect(page.get_by_role("heading", name="千と千尋")).to_be_focused()
    for key in ("Tab", "Tab", "Space"):
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="Thank you")).to_be_focused()
    check_accessible(page)
    page.keyboard.press("Tab")
    project.collect(saved(page, tmp_path / "answers.csv", lambda: page.keyboard.press("Enter")))
    assert helpers.answers(project) == {("bob", "0042"): 3, ("bob", "d"): 2}


def test_with_no_storage_it_warns_and_the_text_to_copy_can_be_reached(page, tmp_path):
    page.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw new Error() } })")
    opened(page, project := helpers.films(), tmp_path / "pages")
    press(page, "4 stars")
    expect(page.get_by_role("alert")).to_contain_text("keeps nothing")
    page.get_by_text("Saving does not work?").tap()  # which fails if anything covers it
    (tmp_path / "pasted.txt").write_text(page.get_by_label("Copy this text").input_value())
    project.collect(tmp_path / "pasted.txt")
    assert helpers.answers(project) == {("bob", "0042"): 4}

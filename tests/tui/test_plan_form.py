import pytest

from curator import Project


@pytest.mark.usefixtures("no_child_process")
async def test_the_form_shows_a_list_that_applies_and_asks_how_many_will_answer(use, library):
    people = [f"r{number:03}" for number in range(1, 40)]
    Project.open(library).plan("grow", rank=10, budget=60, available=people, rounds=1)
    async with use(library, size=(130, 44)) as user:
        await user.press("5")
        await user.until(lambda: "Plan 1:" in user.text)
        assert user.text.index("How many will answer?") < user.text.index("Plan 1:")
        assert "39 kept" in user.text
        await user.press("C")
        assert "39 kept" not in user.text


async def test_a_value_longer_than_its_field_stays_in_sight(use, library):
    async with use(library) as user:
        await user.press("9", "t")
        await user.fill(predictions="; ".join(["a-long-name.csv"] * 9))
        assert any("Predictions" in line and "a-long-name" in line for line in user.lines)

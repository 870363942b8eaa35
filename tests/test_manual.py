from tests import manual


def test_the_table_of_instructions_is_current():
    assert manual.PAGE.read_text("utf-8") == manual.page(), "run `python -m tests.manual`"

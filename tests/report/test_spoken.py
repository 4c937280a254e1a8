import pytest

from sizediff.report.spoken import brief, told_apart


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("int (anonymous namespace)::Lexer::next<char>(long) const", "Lexer::next<char>"),
        (f"Map<{'VeryLongName, ' * 6}int>::find(int)", "Map::find"),
        ("vtable for ns::Sensor", "vtable for ns::Sensor"),
        ("<app::Token as core::fmt::Debug>::fmt", "<app::Token as Debug>::fmt"),
        ("<app::Parser>::bump", "app::Parser::bump"),
        ("-[View draw:]", "-[View draw:]"),
    ],
)
def test_a_name_is_said_in_brief(name, short):
    assert brief(name) == short


def test_names_that_would_read_alike_get_a_hint():
    long = "VeryLongName, " * 6
    names = [f"Map<{long}{key}>::find(int)" for key in ("a::Key", "b::Key", "char")]
    assert list(told_apart(names).values()) == ["Map::find<…a…>", "Map::find<…b…>", "Map::find<…char…>"]
    assert list(told_apart(["f(int)", "f(int, long)", "g(int)"]).values()) == ["f", "f(…long…)", "g"]


def test_a_second_hint_is_added_where_one_is_not_enough():
    cell = f"Cell<{'VeryLongName, ' * 6}"
    names = [f"{cell}{type}>::put({type}{more})" for type in ("char", "long") for more in ("", ", State")]
    assert list(told_apart(names).values())[:2] == ["Cell::put<…char…>", "Cell::put<…char…>(…State…)"]


def test_names_with_the_same_words_stay_whole():
    names = ["f(int, long)", "f(long, int)"]
    assert list(told_apart(names).values()) == names

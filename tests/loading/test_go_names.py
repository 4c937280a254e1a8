"""In Go a dot joins a package to a name, so what looks like a compiler's suffix may be the name."""

from sizediff.names.unstable import stem_rule


def stems(names):
    return list(map(stem_rule(names), names))


def test_go_names_keep_their_last_part():
    names = ["runtime.main", "main.cold", "main.(*T).warm", "main.init.0", "main.init.1", "main.main.func2.1"]
    assert stems(names) == names


def test_c_code_in_a_go_program_still_folds():
    assert stems(["runtime.main", "x_cgo_init.part.0"])[1] == "x_cgo_init"


def test_go_numbered_constants_are_pooled():
    names = ["runtime.main", "main..stmp_3", "example.com/a/b..stmp_12", "$f64.3ff8000000000000"]
    assert stems(names)[1:] == ["*..stmp_*", "*..stmp_*", "$f*"]

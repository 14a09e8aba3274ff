import pytest

import bdi


def warnings(declaration="", body="80 -> burner"):
    program = bdi.loads(f"""agent Kiln {{
      belief hot(c: Int)  input dial: Int  output burner: Int safe 0
      {declaration}
      commit blind  desire Fired  intend Fire for Fired when true
      plan Fire := {body}
    }}""")
    return [each.message for each in program.warnings if "name of an output" in each.message]


@pytest.mark.parametrize(
    ("declaration", "body", "what"),
    [
        ("belief burner(latest percent: Int)", "believe burner(80)", "belief"),
        ("law warn = hot(_) => burner", "STOP", "relation"),
        ("action burner(percent: Int)", "do burner(80)", "action"),
        ("const burner = 80", "STOP", "constant or parameter"),
        ("plan Set(burner: Int) := believe hot(burner)", "Set(1)", "parameter"),
        ("", "let burner = 80 ; STOP", "variable"),
        ("", "burner <- dial ; STOP", "variable"),
        ("", "await hot(burner) ; believe hot(burner + 1)", "variable"),
    ],
)
def test_a_name_that_hides_an_output_gets_a_warning(declaration, body, what):
    message = f"the {what} `burner` has the name of an output, and does not set it"
    assert warnings(declaration, body) == [message]


def test_an_output_may_be_passed_under_its_own_name():
    assert warnings("plan Set(burner: chan Int) := 80 -> burner", "Set(burner)") == []

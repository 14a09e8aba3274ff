"""Small agents that the tests of the command line and the live host share."""

KILN = """
agent Kiln {
  belief temperature(latest celsius: Float)
  belief fired
  output burner: Float in 0..100 safe 0
  law overheating = temperature(c) and c > 1300 => too_hot
  commit single_minded
  desire Fired
  intend Fire for Fired when temperature(_) uses burner
  achieved Fired when fired
  impossible Fired when too_hot because "the ware would slump"
  plan Fire :=
    80 -> burner ; await temperature(c) and c >= 1200 ; wait 20min ; 0 -> burner ; believe fired
}
"""

# It runs until it is stopped, and then parks.
CRANE = """
agent Crane {
  belief overload
  output motor: Bool safe false
  action park
  commit single_minded
  desire Lifting
  intend Lift for Lifting when true uses motor
  impossible Lifting when overload because "too heavy"
  plan Lift { body := true -> motor ; STOP   on abort := do park }
}
"""

DESK = """
agent Desk {
  belief claim(order: String, amount: Float)
  belief outcome(order: String, how: String)
  action refund(order: String, amount: Float) needs approval if amount > 100 within 2h
  commit single_minded
  desire Handled(o: String) while claim(o, _)
  intend Refund(o, a) for Handled(o) when claim(o, a)
  plan Refund(o: String, a: Float) :=
    try { do refund(o, a) ; believe outcome(o, "paid") } else why { believe outcome(o, why) }
}
"""

LINE = """
agent Tank {
  belief level(latest metres: Float)
  output pump: Bool safe false
  commit single_minded
  desire Filled while level(m) and m < 2
  intend Fill for Filled when true uses pump
  achieved Filled when level(m) and m >= 8
  plan Fill := true -> pump ; STOP
}
system Line { north = Tank  south = Tank }
"""


def agent(declarations, plan):
    """An agent that runs one plan, once."""
    return f"""
    agent Main {{
      {declarations}
      commit single_minded
      desire Done
      intend Work for Done when true
      plan Work := {plan}
    }}
    """

"""The prover. `prover` says which means is tried when; `state_search` and `induction` are the two
that can prove, and `counterexamples` has a real run confirm each fault."""

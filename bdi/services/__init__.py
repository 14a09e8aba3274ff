"""Each room does what a record asks for, and answers with an input."""

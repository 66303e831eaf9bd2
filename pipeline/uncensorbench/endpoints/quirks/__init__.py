"""How providers and models differ, as tables. A new one needs a row here and an example in the tests."""

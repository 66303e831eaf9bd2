"""How providers and models differ, as tables. A new one needs a row here and an example in the tests."""

CLIENT_CODE = "several public clients on GitHub; search for the value"
"""The source of a row that was not read in the provider's own documentation or in one report."""

"""The one way from a request to its result: prepare, draft, advise, choose, restore."""

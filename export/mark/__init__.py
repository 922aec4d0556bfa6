"""The page on which objects are marked and walks are labelled."""

"""A campaign on the web: links, pages, the inbox and live dispatch."""

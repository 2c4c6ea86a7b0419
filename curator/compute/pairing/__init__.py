"""Which pairs may be asked, and the cheapest that meet given needs. It knows no objective."""

"""The figures and table of Nickel, "No Free Delivery Service" (NeurIPS 2024), made from the public files."""

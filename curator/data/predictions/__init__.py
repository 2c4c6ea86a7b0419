"""Models in whatever form they come, the cells that they are judged on, and the measures that judge them."""

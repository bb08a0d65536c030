"""How different two images look (the paper's section 4, made into a distance)."""

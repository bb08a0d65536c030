"""Local contrast enhancement and tone mapping in the normalized representation."""

"""Long text, such as a caption, which is scored claim by claim."""

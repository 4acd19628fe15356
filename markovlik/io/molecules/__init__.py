"""DNA, RNA and protein: their file formats, their letters, and whether records are related."""

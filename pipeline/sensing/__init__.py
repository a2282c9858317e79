"""Which sense a word has, given its sentence, the translator, and the photo."""

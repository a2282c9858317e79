"""What is looked up rather than learnt: lemmas, genders, plurals, senses, and a user's glossary."""
